//! Generated code for Farfield's gRPC API.
