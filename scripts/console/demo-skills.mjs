const text = (description) => ({ type: "string", description });
const object = (properties, required = Object.keys(properties)) => ({ type: "object", properties, required });

export const priceQuote = (version) => ({
  version,
  description: "Price an order from the stock service, with tax for its country.",
  entry: "execute.js",
  owner: "checkout",
  cost: 0.002,
  sla: { p95: "40ms", errorRate: "20%" },
  limits: { memory: "64MB", cpu: "1s", timeout: "5s", requests: 4 },
  input: object(
    {
      sku: text("The article, such as `tea-250`."),
      quantity: { type: "integer", minimum: 1, default: 1 },
      country: { enum: ["DE", "FR", "NL"], default: "DE" },
      gift: { type: "boolean", description: "Wrap it." },
      coupons: { type: "array", items: { type: "string" } },
    },
    ["sku"],
  ),
  output: object({ total: { type: "number", description: "With tax." } }),
});

/** A small shop's skills. `origin` is the address of the mock of its services. */
export const demoFiles = (origin) => ({
  "src/cart.js": "// TODO: round the total\n",
  "skills/price-quote/skill.yaml": priceQuote("1.3.0"),
  "skills/price-quote/SKILL.md": `---
name: price-quote
description: Price an order from the stock service, with tax for its country.
---
Use this before you confirm an order, since prices change through the day.

## Notes

- Give the \`sku\` as the shop prints it.
- A quote holds for **ten minutes**.
`,
  "skills/price-quote/execute.js": `export async function execute({ sku, quantity }, context) {
  const { price } = await context.call("stock-lookup", { sku });
  context.log.info("Found the article", { sku, price });
  if (price === null) throw new Error(\`The article \${sku} has no price.\`);
  return { total: Math.round(price * quantity * 119) / 100 };
}`,
  "skills/stock-lookup/skill.yaml": {
    version: "2.0.1",
    description: "Ask the stock service for an article's price.",
    entry: "execute.js",
    permissions: [`network:${origin}`],
    input: object({ sku: text("The article.") }),
  },
  "skills/stock-lookup/execute.js": `export const execute = async ({ sku }) => (await fetch("${origin}/stock/" + sku)).json();`,
  "skills/ship-order/skill.yaml": {
    version: "1.0.0",
    description: "Hand an order to the carrier.",
    entry: "execute.js",
    confirm: true,
  },
  "skills/ship-order/execute.js": "export const execute = (order) => ({ shipped: order });",
  "skills/fulfil-order/skill.yaml": {
    version: "0.4.0",
    description: "Price an order, write its note, and ship it once a person agrees.",
    input: object({ sku: text("The article."), ship: { type: "boolean", default: false } }, ["sku"]),
    steps: [
      { name: "stock", skill: "stock-lookup", input: { sku: "{{ input.sku }}" }, retry: { attempts: 2 } },
      {
        parallel: [
          {
            name: "quote",
            skill: "price-quote",
            input: { sku: "{{ input.sku }}" },
            fallback: [{ value: { total: 0 } }],
          },
          { name: "note", skill: "summarize-content", input: { content: "A customer ordered {{ input.sku }}." } },
        ],
      },
      { name: "ship", skill: "ship-order", when: "input.ship", input: { sku: "{{ input.sku }}" } },
    ],
  },
});
