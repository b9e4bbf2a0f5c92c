//! gRPC's length-prefixed messages, each in a buffer of its own.
//!
//! tonic keeps one buffer each way for as long as a stream lasts, at the size of its largest message.
//! A camera's stream lasts all day, so it is framed here instead, and holds nothing between frames.

use axum::body::{Body, BodyDataStream};
use bytes::{BufMut, Bytes};
use futures_util::TryStreamExt;
use prost::Message;
use tonic::Status;

use crate::admission::PREFIX_BYTES;

pub struct MessageReader {
    body: BodyDataStream,
    unread: Bytes,
}

impl MessageReader {
    pub fn new(body: Body) -> Self {
        Self { body: body.into_data_stream(), unread: Bytes::new() }
    }

    /// The length of the next message, which must then be read or skipped. `None` at the stream's end.
    pub async fn next_length(&mut self) -> Result<Option<usize>, Status> {
        if !self.has_more().await? {
            return Ok(None);
        }
        match self.read(PREFIX_BYTES).await?[..] {
            [0, a, b, c, d] => Ok(Some(u32::from_be_bytes([a, b, c, d]) as usize)),
            _ => Err(Status::unimplemented("this server takes no compressed messages")),
        }
    }

    pub async fn read(&mut self, length: usize) -> Result<Bytes, Status> {
        self.read_at(0, length).await
    }

    /// The bytes start at `offset` in a new buffer.
    pub async fn read_at(&mut self, offset: usize, length: usize) -> Result<Bytes, Status> {
        let mut bytes = Vec::with_capacity(offset + length);
        bytes.resize(offset, 0);
        self.consume(length, |piece| bytes.extend_from_slice(piece)).await?;
        Ok(Bytes::from(bytes).slice(offset..))
    }

    pub async fn skip(&mut self, length: usize) -> Result<(), Status> {
        self.consume(length, |_| ()).await
    }

    async fn consume(&mut self, mut length: usize, mut take: impl FnMut(&[u8])) -> Result<(), Status> {
        while length > 0 {
            if !self.has_more().await? {
                return Err(Status::internal("the stream ended in the middle of a message"));
            }
            let piece = self.unread.split_to(length.min(self.unread.len()));
            take(&piece);
            length -= piece.len();
        }
        Ok(())
    }

    async fn has_more(&mut self) -> Result<bool, Status> {
        while self.unread.is_empty() {
            // Even when empty, it would keep the transport's buffer alive during the wait.
            self.unread = Bytes::new();
            match self.body.try_next().await.map_err(|error| Status::from_error(error.into_inner()))? {
                Some(piece) => self.unread = piece,
                None => return Ok(false),
            }
        }
        Ok(true)
    }
}

pub fn encode(message: &impl Message) -> Bytes {
    let length = message.encoded_len();
    let mut bytes = Vec::with_capacity(PREFIX_BYTES + length);
    bytes.put_u8(0);
    bytes.put_u32(length as u32);
    message.encode(&mut bytes).expect("a Vec grows as needed");
    bytes.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reader(wire: &[u8], piece: usize) -> MessageReader {
        let pieces: Vec<_> = wire.chunks(piece).map(|data| Ok::<_, Status>(data.to_vec())).collect();
        MessageReader::new(Body::from_stream(futures_util::stream::iter(pieces)))
    }

    async fn texts(mut reader: MessageReader) -> Result<Vec<String>, Status> {
        let mut texts = Vec::new();
        while let Some(length) = reader.next_length().await? {
            texts.push(String::decode(reader.read(length).await?).unwrap());
        }
        Ok(texts)
    }

    #[tokio::test]
    async fn messages_are_whole_however_the_bytes_are_cut_and_a_short_one_is_an_error() {
        let sent = ["sand", "", "a hedge"].map(String::from);
        let wire = sent.each_ref().map(encode).concat();
        for piece in 1..=wire.len() {
            assert_eq!(texts(reader(&wire, piece)).await.unwrap(), sent);
            for cut in [3, wire.len() - 1] {
                assert!(texts(reader(&wire[..cut], piece)).await.is_err());
            }
        }
    }
}
