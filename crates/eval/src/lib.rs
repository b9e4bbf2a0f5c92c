//! Replays drives through Farfield's methods and reports on them.
