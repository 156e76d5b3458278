// The types, and this comment, move the lines of what is executed.
interface Order {
  price: number;
  count: number;
}

function checkTotal(order: Order): void {
  expect(order.price * order.count).toBe(7); // asserts
}

test("multiplies", () => {
  checkTotal({ price: 2, count: 3 }); // calls
});
