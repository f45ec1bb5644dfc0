// Package estimate turns sequences of observation and action symbols into a
// finite description of the process behind them. Start with [Fit].
//
// A [Model] has three parts: the [Record], which says what to remember of the
// past; the table P(next observation | record, action); and the grouping of
// records into as many states as the data support. A [Tracker] follows live
// streams through a record. When the windows are known, [Counts] can be kept
// and extended instead of the episodes, and [FromCounts] gives the model.
//
// The package performs no I/O and has no randomness of its own: on one build
// and processor type, equal inputs give identical results.
package estimate
