//! Just enough of an HTTP server for the fakes, on loopback.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::Value;

pub struct Request {
    pub method: String,
    pub url: url::Url,
    pub headers: HashMap<String, String>,
    pub bytes: Vec<u8>,
    /// Where it is JSON.
    pub body: Option<Value>,
}

/// The status, header lines and body. `None` leaves the client waiting until it goes.
pub type Answer = Option<(u16, String, Vec<u8>)>;

/// Gives its address.
pub fn serve(answer: impl Fn(Request) -> Answer + Clone + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let own = address.clone();
    std::thread::spawn(move || {
        for mut connection in listener.incoming().flatten() {
            let (answer, own) = (answer.clone(), own.clone());
            std::thread::spawn(move || match answer(read(&connection, &own)?) {
                Some((status, headers, body)) => {
                    let head = format!(
                        "HTTP/1.1 {status} -\r\n{headers}connection: close\r\ncontent-length: {}\r\n\r\n",
                        body.len()
                    );
                    connection.write_all(&[head.into_bytes(), body].concat()).ok()
                }
                None => std::io::copy(&mut connection, &mut std::io::sink()).map(drop).ok(),
            });
        }
    });
    address
}

fn read(connection: &TcpStream, address: &str) -> Option<Request> {
    let mut reader = BufReader::new(connection);
    let lines: Vec<_> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let (method, rest) = lines.first()?.split_once(' ')?;
    let headers = lines.iter().filter_map(|line| line.split_once(": "));
    let headers: HashMap<String, String> = headers.map(|(name, value)| (name.to_lowercase(), value.into())).collect();
    let mut bytes = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut bytes).ok()?;
    let url = format!("{address}{}", rest.split(' ').next()?).parse().ok()?;
    Some(Request { method: method.into(), url, headers, body: serde_json::from_slice(&bytes).ok(), bytes })
}

/// Gives the status.
pub fn post(port: u16, path: &str, headers: &str, body: &str) -> u16 {
    let (mut connection, mut answer) = (TcpStream::connect(("127.0.0.1", port)).unwrap(), String::new());
    let head = format!("POST {path} HTTP/1.1\r\nhost: bot\r\nconnection: close\r\ncontent-length: {}\r\n", body.len());
    connection.write_all(format!("{head}{headers}\r\n{body}").as_bytes()).unwrap();
    connection.read_to_string(&mut answer).unwrap();
    answer[9..12].parse().unwrap()
}
