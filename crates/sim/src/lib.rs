//! A seeded outdoor world that renders stereo, depth and truth.
