export async function execute({ name, content }, context) {
  const path = `out/${name}`;
  await context.fs.writeFile(path, content);
  return { path };
}
