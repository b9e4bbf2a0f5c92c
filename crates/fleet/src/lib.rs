//! Shares a store's change log with a fleet through NATS JetStream.
