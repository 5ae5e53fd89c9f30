// Ways to watch other code without changing what it does.
'use strict';

/**
 * Wraps fn so that its errors cannot break the run. If that loses events, gsd calls the run incomplete.
 * @template {any[]} A
 * @param {(...args: A) => unknown} fn
 * @returns {(...args: A) => void}
 */
function guarded(fn) {
  return (...args) => {
    try {
      fn(...args);
    } catch {
      // The runner's internals differ.
    }
  };
}

/**
 * Calls listener ahead of each call of a method, if there is such a method.
 * @param {any} object
 * @param {string} method
 * @param {(self: any, ...args: any[]) => unknown} listener
 */
function before(object, method, listener) {
  const original = object[method];
  if (typeof original !== 'function') return;
  const tell = guarded(listener);
  object[method] = function (/** @type {unknown[]} */ ...args) {
    tell(this, ...args);
    return original.apply(this, args);
  };
}

/**
 * @param {object} object
 * @param {string} field
 * @param {unknown} value
 */
function define(object, field, value) {
  Object.defineProperty(object, field, { value, writable: true, enumerable: true, configurable: true });
}

/**
 * Like before, but adds no frame to the stacks of what the method calls. It
 * suits only a method that is never looked up except to be called.
 * @param {any} prototype
 * @param {string} method
 * @param {(self: any) => unknown} listener
 */
function onLookup(prototype, method, listener) {
  const original = prototype[method];
  const tell = guarded(listener);
  Object.defineProperty(prototype, method, {
    configurable: true,
    get() {
      tell(this);
      return original;
    },
    set(value) {
      define(this, method, value);
    },
  });
}

/**
 * Calls listener with each object that inherits from prototype, when the field is first set on it.
 * @param {any} prototype
 * @param {string} field
 * @param {(self: any) => unknown} listener
 * @returns {() => void} stops the calls
 */
function onAssign(prototype, field, listener) {
  const tell = guarded(listener);
  Object.defineProperty(prototype, field, {
    configurable: true,
    set(value) {
      define(this, field, value);
      tell(this);
    },
  });
  return () => delete prototype[field];
}

/**
 * Calls listener when the promise that a method returns is rejected, if there is such a method.
 * @param {any} object
 * @param {string} method
 * @param {(self: any, error: unknown) => unknown} listener
 */
function onRejection(object, method, listener) {
  const original = object[method];
  if (typeof original !== 'function') return;
  object[method] = async function (/** @type {unknown[]} */ ...args) {
    try {
      return await original.apply(this, args);
    } catch (error) {
      guarded(listener)(this, error);
      throw error;
    }
  };
}

/** @type {[RegExp, (exported: any) => unknown][]} */
const requireListeners = [];

/**
 * Calls listener with the exports of each matching require. If it returns a value, the require returns that instead.
 * @param {RegExp} request
 * @param {(exported: any) => unknown} listener
 */
function onRequire(request, listener) {
  if (requireListeners.push([request, listener]) > 1) return;
  const Module = /** @type {any} */ (module.constructor);
  const load = Module._load;
  Module._load = function (/** @type {any[]} */ ...args) {
    let exported = load.apply(this, args);
    const match = requireListeners.find(([pattern]) => pattern.test(args[0]));
    if (match) guarded(() => (exported = match[1](exported) ?? exported))();
    return exported;
  };
}

/**
 * @param {object} exported by a module, which may forbid changes
 * @param {string} name
 * @param {unknown} value
 * @returns {object} the same exports but for one
 */
function replacing(exported, name, value) {
  const properties = Object.getOwnPropertyDescriptors(exported);
  return Object.defineProperties({}, { ...properties, [name]: { value, enumerable: true } });
}

module.exports = { before, guarded, onAssign, onLookup, onRejection, onRequire, replacing };
//# sourceURL=gsd:jsrunner/intercept.js
