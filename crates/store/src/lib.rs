//! Farfield's durable model store.
