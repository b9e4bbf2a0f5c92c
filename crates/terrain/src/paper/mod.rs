//! The method of Procopio, Mulligan and Grudic (2007), as published.
