//! Creates the fleet's stream in a shape that this NATS allows, and checks one that exists.

use async_nats::jetstream::context::{CreateStreamError, CreateStreamErrorKind};
use async_nats::jetstream::stream::{Config, DiscardPolicy, RetentionPolicy, Stream};
use async_nats::jetstream::{Context, ErrorCode};

use crate::subjects::Subjects;
use crate::{FleetError, Settings};

/// Enough to list the parts of the largest record.
const MAX_MESSAGE_BYTES: i32 = 128 << 10;
/// No limit, in effect. NATS 2.15 takes an unset one for 1,000, which ten nodes can reach.
const MAX_CONSUMERS: i32 = i32::MAX;
/// For an account that requires a size: room for a full memory of models of 1 KB.
const REQUIRED_STREAM_BYTES: i64 = 256 << 20;

pub async fn open_or_create(
    context: &Context,
    subjects: &Subjects,
    settings: &Settings,
) -> Result<Stream, FleetError> {
    let in_cluster = context.client().server_info().cluster.is_some();
    let mut config = Config {
        name: subjects.stream(),
        subjects: vec![subjects.everything()],
        num_replicas: settings.replicas.unwrap_or(if in_cluster { 3 } else { 1 }),
        max_bytes: settings.stream_mib.map_or(0, |mib| i64::from(mib.get()) << 20),
        max_consumers: MAX_CONSUMERS,
        max_message_size: MAX_MESSAGE_BYTES,
        discard: DiscardPolicy::New,
        ..Config::default()
    };
    // NATS tells of these rules only by refusing. Each is given way to at most once.
    let stream = loop {
        let error = match context.get_or_create_stream(config.clone()).await {
            Ok(stream) => break stream,
            Err(error) => error,
        };
        match code_of(&error) {
            // A lone server with a leaf connection calls itself a cluster.
            Some(ErrorCode::STREAM_REPLICAS_NOT_SUPPORTED)
                if settings.replicas.is_none() && config.num_replicas > 1 =>
            {
                config.num_replicas = 1;
            }
            Some(ErrorCode::STREAM_MAX_BYTES_REQUIRED) if config.max_bytes == 0 => {
                config.max_bytes = REQUIRED_STREAM_BYTES;
            }
            // The account has a lower limit, which the stream then takes.
            Some(ErrorCode::MAXIMUM_CONSUMERS_LIMIT) if config.max_consumers > 0 => config.max_consumers = 0,
            _ => {
                let advice = advice(&error, &config);
                return Err(FleetError::nats("open the fleet's stream", format!("{error}{advice}")));
            }
        }
    };
    if drops_old_messages(&stream.cached_info().config) {
        let cause = format!("{} is set to drop old messages: remove its limits, or delete it", config.name);
        return Err(FleetError::nats("use the fleet's stream", cause));
    }
    Ok(stream)
}

fn code_of(error: &CreateStreamError) -> Option<ErrorCode> {
    match error.kind() {
        CreateStreamErrorKind::JetStream(error) => Some(error.error_code()),
        _ => None,
    }
}

fn advice(error: &CreateStreamError, asked: &Config) -> &'static str {
    match code_of(error) {
        None if error.kind() == CreateStreamErrorKind::JetStreamUnavailable => {
            "; start nats-server with --jetstream"
        }
        Some(ErrorCode::STREAM_REPLICAS_NOT_SUPPORTED) => "; leave fleet.replicas unset",
        Some(ErrorCode::INSUFFICIENT_RESOURCES | ErrorCode::CLUSTER_NO_PEERS) if asked.num_replicas > 1 => {
            "; with fewer than three servers up, set fleet.replicas"
        }
        Some(ErrorCode::STORAGE_RESOURCES_EXCEEDED | ErrorCode::STREAM_MAX_STREAM_BYTES_EXCEEDED) => {
            "; set fleet.stream_mib to a size that NATS has room for"
        }
        _ => "",
    }
}

/// Nodes would refill such a stream without end.
fn drops_old_messages(config: &Config) -> bool {
    config.retention != RetentionPolicy::Limits
        || !config.max_age.is_zero()
        || config.max_messages_per_subject > 0
        || config.discard == DiscardPolicy::Old && (config.max_bytes > 0 || config.max_messages > 0)
}
