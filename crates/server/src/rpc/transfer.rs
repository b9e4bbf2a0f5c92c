//! Export and import: the store's file, in pieces, with never more than a few in memory.

use std::io;
use std::sync::Arc;

use farfield_proto::{ExportModelsRequest, ExportModelsResponse, ImportModelsRequest, ImportModelsResponse};
use farfield_store::ImportOptions;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use tokio_util::io::{ReaderStream, StreamReader, SyncIoBridge};
use tonic::{Status, Streaming};

use crate::access::Right;
use crate::call::Call;
use crate::error::Refusal;
use crate::node::Node;
use crate::wire;

const PIECE_BYTES: usize = 256 << 10;

pub fn export(
    node: Arc<Node>,
    call: Call,
    request: &ExportModelsRequest,
) -> Result<impl Stream<Item = Result<ExportModelsResponse, Status>> + use<>, Refusal> {
    let memories: Vec<_> =
        request.memories.iter().map(|name| wire::name("memories", name)).collect::<Result<_, _>>()?;
    if memories.is_empty() {
        call.caller.require(Right::Admin, None)?;
    }
    for memory in &memories {
        call.caller.require(Right::Admin, Some(memory))?;
        node.require_memory(memory)?;
    }
    let (writer, reader) = tokio::io::duplex(PIECE_BYTES);
    let writer = SyncIoBridge::new(writer);
    let exporting = tokio::spawn(async move {
        node.off_thread(&call, move |node, _| Ok(node.store.export(&memories, writer)?)).await
    });
    let pieces =
        ReaderStream::with_capacity(reader, PIECE_BYTES).map_ok(|data| ExportModelsResponse { data });
    let failure = stream::once(exporting).filter_map(async |joined| {
        let result = joined.unwrap_or_else(|error| Err(Refusal::Internal(error.to_string())));
        result.err().map(|refusal| Err(refusal.into()))
    });
    Ok(pieces.err_into().chain(failure))
}

pub async fn import(
    node: &Arc<Node>,
    call: &Call,
    first: ImportModelsRequest,
    rest: Streaming<ImportModelsRequest>,
) -> Result<ImportModelsResponse, Refusal> {
    let options = ImportOptions {
        from: wire::optional_name("from_memory", &first.from_memory)?,
        into: wire::optional_name("into_memory", &first.into_memory)?,
    };
    call.caller.require(Right::Admin, options.into.as_ref().or(options.from.as_ref()))?;
    let pieces = stream::iter([Ok(first)]).chain(rest).map_ok(|piece| piece.data).map_err(io::Error::other);
    let file = SyncIoBridge::new(StreamReader::new(pieces));
    let tally = node.off_thread(call, move |node, _| Ok(node.store.import(file, &options)?)).await?;
    tracing::info!(?tally, "imported");
    Ok(ImportModelsResponse {
        added: tally.stored,
        already_known: tally.already_known,
        still_deleted: tally.stayed_deleted,
        deletions: tally.removed,
    })
}
