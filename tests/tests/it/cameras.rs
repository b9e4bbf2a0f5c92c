//! What real cameras do.
