//! Starting, listening and stopping.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::middleware;
use farfield_engine::Engine;
use farfield_fleet::Fleet;
use farfield_parallel::Cpu;
use farfield_proto::model_memory_server::{ModelMemoryServer, SERVICE_NAME};
use farfield_store::Store;
use futures_util::FutureExt;
use futures_util::future::try_join;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tonic::service::Routes;
use tonic::transport::server::TcpIncoming;
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;

use crate::access::{Access, AccessFolder};
use crate::admission::{AdmissionLimiter, FairScheduler};
use crate::metrics::Metrics;
use crate::node::Node;
use crate::rpc::{Service, stream};
use crate::socket::Socket;
use crate::{Settings, gate, tls, view};

/// Large frames and windows: with HTTP/2's defaults, a camera frame takes four times as long.
/// A frame is still small enough to be copied from the cache while the next one arrives.
const HTTP2_FRAME_BYTES: u32 = 128 << 10;
const HTTP2_WINDOW_BYTES: u32 = 8 << 20;
/// After this, a client that has stopped reading no longer holds up the exit.
const DRAIN_FOR: Duration = Duration::from_secs(5);
const RELOAD_TOKENS_EVERY: Duration = Duration::from_secs(1);
const CHECK_HEALTH_EVERY: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("{0}")]
    Settings(String),
    #[error("cannot listen on {address}")]
    Listen { address: String, source: std::io::Error },
    #[error(
        "{0} is not a loopback address, so it needs TLS and tokens: first run \
         `farfield secure --host THIS_HOST --robot NAME` with the same data folder"
    )]
    Exposed(SocketAddr),
    #[error(transparent)]
    Access(#[from] farfield_files::FileError),
    #[error("cannot use the certificate and key in the data folder's access/")]
    Tls(#[source] tonic::codegen::StdError),
    #[error(transparent)]
    Encoder(#[from] farfield_encoder::WeightsError),
    #[error(transparent)]
    Store(#[from] farfield_store::StoreError),
}

/// A node whose store is open and whose port is bound.
pub struct Server {
    node: Arc<Node>,
    access_folder: AccessFolder,
    tls: Option<TlsAcceptor>,
    incoming: TcpIncoming,
    socket: Option<Socket>,
    address: SocketAddr,
}

impl Server {
    pub async fn start(settings: Settings) -> Result<Self, StartError> {
        let data_dir = settings.data_dir().map_err(bad_setting)?;
        let for_engine = settings.clone();
        // This may wait for a download, which the caller can then give up on.
        let engine =
            tokio::task::spawn_blocking(move || for_engine.engine()).await.map_err(bad_setting)??;
        let engine = Engine::new(engine).map_err(bad_setting)?;
        let (simd, cpu) = choose_cpu(&settings)?;

        let access_folder = AccessFolder::of(&data_dir);
        let (mut tls, mut access) = (None, Access::open());
        if access_folder.exists()? {
            let (certificate, key) = access_folder.identity()?;
            tls = Some(tls::acceptor(&certificate, &key).map_err(StartError::Tls)?);
            access = Access::with_tokens_of(&access_folder)?;
        }
        let cannot_listen = |source| StartError::Listen { address: settings.listen.clone(), source };
        let resolved = tokio::net::lookup_host(&settings.listen).await.map_err(cannot_listen)?.next();
        let wanted = resolved.ok_or_else(|| cannot_listen(std::io::ErrorKind::NotFound.into()))?;
        if access.is_open() && !wanted.ip().is_loopback() {
            return Err(StartError::Exposed(wanted));
        }

        // The port opens only once the models are in, so that an open port means ready.
        let store = Store::open(&data_dir, settings.store.clone())?;
        // Without this, tonic leaves Nagle's algorithm on for a listener that it is handed.
        let incoming = TcpIncoming::bind(wanted).map_err(cannot_listen)?.with_nodelay(Some(true));
        // HTTP/2 has its own pings; this frees the links that never got that far, and browsers'.
        let keepalive = Some(Duration::from_secs(settings.limits.keepalive_s));
        let incoming = incoming.with_keepalive(keepalive).with_keepalive_interval(keepalive);
        let address = incoming.local_addr().map_err(cannot_listen)?;
        let mut socket = None;
        if let Some(path) = &settings.socket {
            let cannot_listen =
                |source| StartError::Listen { address: format!("unix:{}", path.display()), source };
            socket = Some(Socket::bind(path).await.map_err(cannot_listen)?);
        }
        let stopping = CancellationToken::new();
        let join = || Fleet::start(store.clone(), &settings.fleet, stopping.clone());
        let fleet = (!settings.fleet.urls.is_empty()).then(join).transpose().map_err(bad_setting)?;
        let node = Node {
            limiter: AdmissionLimiter::new(settings.limits),
            scheduler: FairScheduler::new(cpu.cores),
            metrics: Metrics::new().expect("the metrics' names are fixed and valid"),
            usage: Default::default(),
            live: Default::default(),
            settings,
            engine,
            robots: Default::default(),
            simd,
            cpu,
            store,
            fleet,
            access,
            stopping,
        };
        let models: usize = node.store.memories().iter().map(|memory| memory.models).sum();
        tracing::info!(data_dir = %data_dir.display(), models, simd, cores = cpu.cores, "store is open");
        node.engine
            .settings()
            .encoder
            .iter()
            .for_each(|encoder| tracing::info!("the encoder is {}", encoder.space()));
        Ok(Self { node: Arc::new(node), access_folder, tls, incoming, socket, address })
    }

    /// Of gRPC, the live view and `/metrics` alike.
    pub fn url(&self) -> String {
        format!("http{}://{}", if self.node.access.is_open() { "" } else { "s" }, self.address)
    }

    /// Serves until `stop`, then answers what has already arrived and closes the store.
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<(), tonic::transport::Error> {
        tracing::info!("listening on {}", self.url());
        let node = self.node;
        if !node.access.is_open() {
            tokio::spawn(
                node.stopping
                    .clone()
                    .run_until_cancelled_owned(follow_tokens(node.access.clone(), self.access_folder)),
            );
        }
        tokio::spawn(node.stopping.clone().run_until_cancelled_owned(follow_health(node.store.clone())));
        let (routes, health) = routes(&node).await;
        let on_socket = async {
            let Some((socket, path)) = self.socket.zip(node.settings.socket.as_ref()) else { return Ok(()) };
            tracing::info!("also serving on unix:{}", path.display());
            let router = transport(&node.settings).add_routes(routes.clone());
            router.serve_with_incoming_shutdown(socket, node.stopping.cancelled()).await
        };
        let (router, stopping) =
            (transport(&node.settings).add_routes(routes.clone()), node.stopping.cancelled());
        let on_port = match self.tls {
            Some(tls) => {
                router.serve_with_incoming_shutdown(tls::accept(self.incoming, tls), stopping).boxed()
            }
            None => router.serve_with_incoming_shutdown(self.incoming, stopping).boxed(),
        };
        let draining = async {
            stop.await;
            tracing::info!("stopping");
            set_health(&health, ServingStatus::NotServing).await;
            node.stopping.cancel();
            tokio::time::sleep(DRAIN_FOR).await;
        };
        let served = tokio::select! {
            served = try_join(on_port, on_socket) => served.map(drop),
            () = draining => Ok(()),
        };
        node.stopping.cancel();
        if let Some(fleet) = &node.fleet {
            fleet.stopped().await;
        }
        node.store.close();
        served
    }
}

fn bad_setting(problem: impl ToString) -> StartError {
    StartError::Settings(problem.to_string())
}

fn choose_cpu(settings: &Settings) -> Result<(&'static str, Cpu), StartError> {
    let levels = Cpu::levels();
    let wanted = settings.simd.as_deref().unwrap_or(levels[0].0);
    let &(name, cpu) =
        levels.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).ok_or_else(|| {
            let names: Vec<_> = levels.iter().map(|(name, _)| *name).collect();
            bad_setting(format!(
                "simd: expected one that this processor has ({}), but found {wanted:?}",
                names.join(", ")
            ))
        })?;
    let cores = settings.cores.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
    Ok((name, Cpu { cores, ..cpu }))
}

fn transport(settings: &Settings) -> tonic::transport::Server {
    let keepalive = Duration::from_secs(settings.limits.keepalive_s);
    tonic::transport::Server::builder()
        .accept_http1(true)
        .max_frame_size(HTTP2_FRAME_BYTES)
        .initial_stream_window_size(HTTP2_WINDOW_BYTES)
        .initial_connection_window_size(2 * HTTP2_WINDOW_BYTES)
        // Above the limiter's limit, so that a caller past it is refused, not left waiting.
        .max_concurrent_streams(settings.limits.calls_in_flight as u32)
        .http2_keepalive_interval(Some(keepalive))
        .http2_keepalive_timeout(Some(2 * keepalive))
}

async fn routes(node: &Arc<Node>) -> (Routes, HealthReporter) {
    let (health, health_service) = tonic_health::server::health_reporter();
    set_health(&health, ServingStatus::Serving).await;
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(farfield_proto::FILE_DESCRIPTOR_SET)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    // The limiter limits messages, with a clearer refusal.
    let grpc =
        Routes::new(ModelMemoryServer::new(Service(node.clone())).max_decoding_message_size(usize::MAX))
            .add_service(health_service.max_decoding_message_size(1024))
            .add_service(reflection().build_v1().expect("the descriptors were compiled at build time"))
            .add_service(reflection().build_v1alpha().expect("the descriptors were compiled at build time"))
            .into_axum_router()
            .layer(middleware::map_request_with_state(node.clone(), gate::meter))
            .route(stream::PATH, axum::routing::post(stream::serve).with_state(node.clone()))
            .layer(middleware::from_fn_with_state(node.clone(), gate::grpc));
    (grpc.merge(view::routes(node.clone())).into(), health)
}

async fn set_health(health: &HealthReporter, status: ServingStatus) {
    for service in ["", SERVICE_NAME] {
        health.set_service_status(service, status).await;
    }
}

/// A check logs each problem that has begun or ended. The store's writer cannot log its own stall.
async fn follow_health(store: Store) {
    loop {
        tokio::time::sleep(CHECK_HEALTH_EVERY).await;
        let store = store.clone();
        let Ok(_) = tokio::task::spawn_blocking(move || store.health()).await else { return };
    }
}

async fn follow_tokens(access: Access, folder: AccessFolder) {
    let mut last_problem = None;
    loop {
        tokio::time::sleep(RELOAD_TOKENS_EVERY).await;
        let (access, folder) = (access.clone(), folder.clone());
        let Ok(reloaded) = tokio::task::spawn_blocking(move || access.reload(&folder)).await else { return };
        let problem = reloaded.err().map(|error| error.to_string());
        if let Some(problem) = problem.as_ref().filter(|_| problem != last_problem) {
            tracing::warn!("keeping the tokens already loaded: {problem}");
        }
        last_problem = problem;
    }
}
