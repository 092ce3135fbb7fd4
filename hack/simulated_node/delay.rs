//! A TCP proxy that lengthens the round trip. It uses threads, since Tokio's timers count whole milliseconds.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

pub fn run(listen: SocketAddr, to: SocketAddr, delay: Duration) -> anyhow::Result<()> {
    for client in TcpListener::bind(listen)?.incoming() {
        let client = client?;
        // The client sees a server that is down as a connection that ends.
        let Ok(server) = TcpStream::connect(to) else { continue };
        for (from, to, delay) in [(&client, &server, delay), (&server, &client, Duration::ZERO)] {
            to.set_nodelay(true)?;
            let from = from.try_clone()?;
            let to = to.try_clone()?;
            thread::spawn(move || {
                let _ = pass_on(&from, &to, delay);
                let _ = to.shutdown(Shutdown::Both);
            });
        }
    }
    Ok(())
}

fn pass_on(mut from: &TcpStream, mut to: &TcpStream, delay: Duration) -> io::Result<()> {
    let mut buffer = vec![0; 1 << 20];
    while let length @ 1.. = from.read(&mut buffer)? {
        thread::sleep(delay);
        to.write_all(&buffer[..length])?;
    }
    Ok(())
}
