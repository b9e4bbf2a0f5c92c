//! Grudic's one-class path model.
