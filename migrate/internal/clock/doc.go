// Package clock keeps a scratch database at one instant, whatever the day.
//
// Migrations run as they are written, on the real clock: nothing can redirect
// CURRENT_TIMESTAMP or 'today' without changing their text. Everything after them
// happens on a clock that stands still. [Choose] finds an instant for it within
// the project's partitions, [Backdate] moves there the times that the migrations
// stored, and [Hold] points to it the defaults, views, policies and functions that
// would still read the real one. [Release] puts those back before the next migration.
//
// Where migrations make partitions around today, the instant moves with the day,
// and [State.Relative] takes the day out of what a lock stores.
package clock
