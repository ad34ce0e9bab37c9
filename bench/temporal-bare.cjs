const { proxyActivities } = require("@temporalio/workflow");

const { echo } = proxyActivities({ startToCloseTimeout: "1 minute" });

exports.chain = async (input, count) => {
  let value = input;
  for (let step = 0; step < count; step++) value = await echo(value);
  return value;
};
