// Package cores lets processes that take turns do so on one core.
//
// On a single stream only one of the orchestrator, the agent and the environment
// works at any moment. Left alone, the kernel wakes each on an idle core, which
// takes longer than the work of a small step.
package cores
