//! A port on the host's loopback that leads to one on a container's. No port is ever published.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::{Arc, Mutex, PoisonError};

use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use super::Container;
use super::tunnel::Tunnel;
use crate::base::Result;

/// A browser opens this many connections to one server.
const READY_TUNNELS: usize = 6;
const MOST_CONNECTIONS: usize = 200;

/// It listens, and carries connections, until it is dropped.
pub struct Relay {
    /// On the host.
    pub port: u16,
    tunnels: Arc<Tunnels>,
    _tasks: JoinSet<()>,
}

struct Tunnels {
    container: Container,
    port: u16,
    mark: String,
    idle: Mutex<Vec<Tunnel>>,
}

impl Relay {
    /// Listens on the same port number where that is free. [`Container::end`] with `mark` ends its processes.
    pub async fn open(container: &Container, port: u16, mark: &str) -> Result<Self> {
        let mut listeners = listen(port).await;
        for _ in 0..10 {
            if listeners.is_err() {
                listeners = listen(0).await;
            }
        }
        let (own_port, listeners) = listeners?;
        let tunnels =
            Arc::new(Tunnels { container: container.clone(), port, mark: mark.into(), idle: Mutex::default() });
        let mut tasks = JoinSet::new();
        for listener in listeners {
            tasks.spawn(accept(listener, tunnels.clone()));
        }
        let filling = tunnels.clone();
        tasks.spawn(async move {
            for _ in 0..READY_TUNNELS {
                filling.replenish().await;
            }
        });
        Ok(Self { port: own_port, tunnels, _tasks: tasks })
    }

    /// Whether anything listens on the port inside.
    pub async fn is_answered(&self) -> Result<bool> {
        Ok(self.tunnels.dial().await?.is_some())
    }
}

/// `localhost` is both addresses, and a port is free only where neither leads to another program.
async fn listen(port: u16) -> io::Result<(u16, Vec<TcpListener>)> {
    let four = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    let port = four.local_addr()?.port();
    match TcpListener::bind((Ipv6Addr::LOCALHOST, port)).await {
        Err(error) if error.kind() == io::ErrorKind::AddrInUse => Err(error),
        six => Ok((port, six.into_iter().chain([four]).collect())),
    }
}

async fn accept(listener: TcpListener, tunnels: Arc<Tunnels>) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            Ok((client, _)) = listener.accept(), if connections.len() < MOST_CONNECTIONS => {
                connections.spawn(tunnels.clone().carry(client));
            }
            Some(_) = connections.join_next() => {}
            else => tokio::time::sleep(std::time::Duration::from_millis(50)).await,
        }
    }
}

impl Tunnels {
    fn idle(&self) -> std::sync::MutexGuard<'_, Vec<Tunnel>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn put_back(&self, tunnel: Tunnel) {
        let mut idle = self.idle();
        if idle.len() < 2 * READY_TUNNELS {
            idle.push(tunnel);
        }
    }

    async fn replenish(&self) {
        let is_short = self.idle().len() < READY_TUNNELS;
        if is_short && let Ok(tunnel) = Tunnel::open(&self.container, self.port, &self.mark).await {
            self.put_back(tunnel);
        }
    }

    /// A connected tunnel, or `None` where nothing listens.
    async fn dial(&self) -> Result<Option<Tunnel>> {
        loop {
            let waiting = self.idle().pop();
            let is_new = waiting.is_none();
            let mut tunnel = match waiting {
                Some(tunnel) => tunnel,
                None => Tunnel::open(&self.container, self.port, &self.mark).await?,
            };
            match tunnel.dial().await {
                Ok(true) => return Ok(Some(tunnel)),
                Ok(false) => {
                    self.put_back(tunnel);
                    return Ok(None);
                }
                Err(error) if is_new => return Err(error),
                // Something inside ended it while it waited.
                Err(_) => {}
            }
        }
    }

    async fn carry(self: Arc<Self>, client: TcpStream) {
        let _ = client.set_nodelay(true);
        if let Ok(Some(tunnel)) = self.dial().await {
            match tunnel.carry(client).await {
                Some(tunnel) => self.put_back(tunnel),
                None => self.replenish().await,
            }
        }
    }
}
