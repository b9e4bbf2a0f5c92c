//! Labelled points and feature vectors, as every method draws them.
