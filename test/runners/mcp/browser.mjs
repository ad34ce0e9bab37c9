// Stands for a person's browser, at an authorization server that asks no question.
await fetch(process.argv[2]);
