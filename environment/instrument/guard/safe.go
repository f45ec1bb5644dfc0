// Package guard keeps a real device within its limits, whatever drives it.
package guard

// maxStalls is how many writes in a row may fail to bring an output nearer to
// its safe value before it is given up.
const maxStalls = 3
