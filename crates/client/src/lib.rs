//! The Farfield client that a robot links.
