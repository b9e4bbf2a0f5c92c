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
    let (caller, named) = (call.caller.clone(), memories.clone());
    let authorize = move || match named.is_empty() {
        true => caller.require(Right::Admin, None),
        false => named.iter().try_for_each(|memory| caller.require(Right::Admin, Some(memory))),
    };
    authorize()?;
    memories.iter().try_for_each(|memory| node.require_memory(memory))?;
    let (writer, reader) = tokio::io::duplex(PIECE_BYTES);
    let writer = SyncIoBridge::new(writer);
    let exporting = tokio::spawn(async move {
        node.off_thread(&call, move |node, _| Ok(node.store.export(&memories, writer)?)).await
    });
    let pieces = ReaderStream::with_capacity(reader, PIECE_BYTES).map(move |data| {
        authorize()?;
        Ok(ExportModelsResponse { data: data? })
    });
    let failure = stream::once(exporting).filter_map(async |joined| {
        let result = joined.unwrap_or_else(|error| Err(Refusal::Internal(error.to_string())));
        result.err().map(|refusal| Err(refusal.into()))
    });
    Ok(pieces.chain(failure))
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
    let (caller, target) = (call.caller.clone(), options.into.clone().or(options.from.clone()));
    let authorize = move || caller.require(Right::Admin, target.as_ref());
    authorize()?;
    let caller = call.caller.clone();
    let pieces = stream::iter([Ok(first)]).chain(rest).map_ok(|piece| piece.data).map_err(io::Error::other);
    // So that a client that sends no more does not keep the thread.
    let pieces = pieces.take_until(Box::pin(async move { caller.revoked().await }));
    let file =
        Authorized { file: SyncIoBridge::new(StreamReader::new(pieces)), authorize: authorize.clone() };
    let imported = node.off_thread(call, move |node, _| Ok(node.store.import(file, &options)?)).await;
    let tally = imported.map_err(|refusal| authorize().err().unwrap_or(refusal))?;
    tracing::info!(?tally, "imported");
    Ok(ImportModelsResponse {
        added: tally.stored,
        already_known: tally.already_known,
        still_deleted: tally.stayed_deleted,
        deletions: tally.removed,
    })
}

/// Fails once its caller has lost the right to import, even if the rest of the file has already arrived.
struct Authorized<R, F> {
    file: R,
    authorize: F,
}

impl<R: io::Read, F: Fn() -> Result<(), Refusal>> io::Read for Authorized<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read(buffer)?;
        (self.authorize)().map(|()| length).map_err(io::Error::other)
    }
}
