// Vitest is bundled as ES modules, whose exports cannot be wrapped. Its objects are caught instead,
// when it first gives them a property that is its own.
"use strict";

/**
 * Calls `caught` with each object that gains the property, and returns a function to stop that.
 * @param {string} property
 * @param {(object: any) => void} caught
 */
function trapAssignment(property, caught) {
  Object.defineProperty(Object.prototype, property, {
    configurable: true,
    set(value) {
      const plain = { value, configurable: true, enumerable: true, writable: true };
      Object.defineProperty(this, property, plain);
      caught(this);
    },
  });
  return () => Reflect.deleteProperty(Object.prototype, property);
}

module.exports = { trapAssignment };
