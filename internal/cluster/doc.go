// Package cluster plays a run's trials on other machines, through NATS
// JetStream. Start with [Connect]; then a [Submitter] hands out a run and a
// [Worker] plays it.
//
// A run has a work-queue stream and an object store to itself, so removing those
// two leaves nothing behind and refuses whatever comes late. A trial is a message
// in the stream, which its worker acknowledges only after publishing the result;
// the submitter acknowledges the result only once it is on the disk. So a trial
// that is not finished always has one of the two messages, and the submitter
// needs no memory: it queues whichever has neither.
//
// The broker delivers a message at least once. Before playing, a worker
// therefore writes a claim that only one writer can win, which counts the
// workers that a trial has lost and stops a second playing of what seeds do not
// reproduce.
package cluster
