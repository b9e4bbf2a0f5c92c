//! The Farfield gRPC server, as a library.
