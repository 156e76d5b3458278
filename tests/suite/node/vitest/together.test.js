let owner;
async function own(name) {
  owner = name;
  await new Promise((resolve) => setTimeout(resolve, 50));
  expect(owner).toBe(name);
}

test.concurrent("first", () => own("first"));
test.concurrent("second", () => own("second"));
