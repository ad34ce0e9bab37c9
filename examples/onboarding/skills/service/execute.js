export async function execute({ origin, method, path, body }, context) {
  const headers = { "idempotency-key": context.run.idempotencyKey };
  const response = await fetch(origin + path, { method, headers, body: JSON.stringify(body) });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { retryable: response.status >= 500 });
  return answer;
}
