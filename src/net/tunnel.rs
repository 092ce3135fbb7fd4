//! A TCP connection through an HTTP proxy.

use std::io;

use hyper_util::client::proxy::matcher::Intercept;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::Destination;

const MAX_HEAD_BYTES: usize = 16 * 1024;

pub async fn through(proxy: &Intercept, to: &Destination) -> io::Result<TcpStream> {
    let address = proxy.uri().host().filter(|_| proxy.uri().scheme_str() == Some("http"));
    let host = address.ok_or_else(|| io::Error::other("the platform's proxy is not an http:// one"))?;
    let mut stream = TcpStream::connect(format!("{host}:{}", proxy.uri().port_u16().unwrap_or(80))).await?;
    let credential = proxy.basic_auth().and_then(|value| value.to_str().ok());
    let credential = credential.map(|value| format!("Proxy-Authorization: {value}\r\n")).unwrap_or_default();
    stream.write_all(format!("CONNECT {to} HTTP/1.1\r\nHost: {to}\r\n{credential}\r\n").as_bytes()).await?;
    // Byte by byte, since what follows the head is the destination's.
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") && head.len() < MAX_HEAD_BYTES {
        head.push(stream.read_u8().await?);
    }
    match String::from_utf8_lossy(&head).split_whitespace().nth(1).and_then(|status| status.parse::<u16>().ok()) {
        Some(200..300) => Ok(stream),
        status => Err(io::Error::other(format!("the platform's proxy answered HTTP {}", status.unwrap_or_default()))),
    }
}
