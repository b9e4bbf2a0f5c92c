//! Tests that drive the real farfield binary.
