//! From range readings to near-field labels, and from confidences to a cost grid.
