//! Takes logs from the page. One request brings the files and is answered with what becomes of them, line by line,
//! so no upload outlives its request.

use std::convert::Infallible;
use std::io;
use std::time::Duration;

use axum::body::{Body, BodyDataStream, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc;

use crate::analysis::intake;
use crate::record::Options;
use crate::record::delivery::{self, Delivered};
use crate::relay::View;
use crate::source::Context;
use crate::store::Scratch;
use crate::{MAX_TEXT, text};

/// The scripts, by their names in `host/web`.
pub const SCRIPTS: &[(&str, &str)] = &[
    ("add.js", include_str!("../../web/add.js")),
    ("add-columns.js", include_str!("../../web/add-columns.js")),
    ("add-upload.js", include_str!("../../web/add-upload.js")),
];

/// A weekend's logs fit many times over, and a temporary folder can be expected to have the room.
const MOST_BYTES: u64 = 2 << 30;
const MOST_FILES: usize = 2000;
/// An upload that is silent for this long is given up, and its files are removed.
const PATIENCE: Duration = Duration::from_secs(60);

/// The body's first line. The files' bytes follow, in this order.
#[derive(Deserialize)]
struct Manifest {
    files: Vec<Announced>,
    #[serde(default)]
    driver: String,
    /// As [`crate::source::ColumnNames`] reads them.
    columns: Option<String>,
}

#[derive(Deserialize)]
struct Announced {
    name: String,
    size: u64,
}

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("that is over the limit of 2 GiB and 2,000 files at a time")]
    TooMuch,
    #[error("the upload does not match its list of files")]
    Malformed,
    #[error("{0}")]
    Columns(#[from] crate::error::RequestError),
    #[error("the upload cannot be kept: {}", .0.kind())]
    Disk(#[from] io::Error),
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self {
            Self::TooMuch => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Malformed | Self::Columns(_) => StatusCode::BAD_REQUEST,
            Self::Disk(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, self.to_string()).into_response()
    }
}

pub fn routes() -> Router<View> {
    let limits = async || Json(json!({ "bytes": MOST_BYTES, "files": MOST_FILES }));
    Router::new().route("/add", get(limits).post(add))
}

/// Only the organiser's requests come this far.
async fn add(State(view): State<View>, headers: HeaderMap, body: Body) -> Result<Response, Refusal> {
    let length = headers.get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<u64>().ok());
    if length > Some(MOST_BYTES + MAX_TEXT as u64) {
        return Err(Refusal::TooMuch);
    }
    let mut upload = Upload { chunks: body.into_data_stream(), rest: Bytes::new() };
    let manifest = upload.manifest().await?;
    let columns = manifest.columns.map(|columns| columns.parse()).transpose()?.unwrap_or_default();
    let options = Options {
        output: view.folder().into(),
        driver: Some(text::label(&manifest.driver)).filter(|driver| !driver.is_empty()),
        context: Context { columns, stop: view.ending(), ..Context::default() },
        ..Options::default()
    };

    let folder = tokio::task::spawn_blocking(Scratch::new).await.map_err(io::Error::other)??;
    let files = delivery::place(manifest.files.iter().map(|file| file.name.clone()), folder.path());
    for (file, announced) in files.iter().zip(&manifest.files) {
        upload.save(file, announced.size).await?;
    }

    let (news, mut heard) = mpsc::unbounded_channel();
    tokio::spawn(record(files, folder, options, news));
    let lines = stream::poll_fn(move |context| heard.poll_recv(context));
    let body = Body::from_stream(lines.map(|line| Ok::<_, Infallible>(format!("{line}\n"))));
    Ok(([(header::CONTENT_TYPE, "application/x-ndjson")], body).into_response())
}

/// Goes on if the page is closed, so a send may fail.
async fn record(files: Vec<Delivered>, folder: Scratch, options: Options, news: mpsc::UnboundedSender<Value>) {
    let stop = options.context.stop.clone();
    let root = folder.path().to_owned();
    let steps = news.clone();
    let hear: intake::Hearer = Box::new(move |file, step| _ = steps.send(json!({ "file": file, "step": step })));
    let failure = match tokio::task::spawn_blocking(move || intake::take_in(files, &root, options, hear)).await {
        Ok(Ok(())) if stop.is_requested() => Some("lapgate was stopped, so add these logs again".into()),
        // Only the cause: what is around it names this machine's paths.
        Ok(outcome) => outcome.err().map(|error| error.cause().to_string()),
        Err(_) => Some("lapgate met a fault of its own".into()),
    };
    let _ = tokio::task::spawn_blocking(move || drop(folder)).await;
    let _ = news.send(json!({ "end": true, "failure": failure }));
}

struct Upload {
    chunks: BodyDataStream,
    rest: Bytes,
}

impl Upload {
    async fn fill(&mut self) -> Result<(), Refusal> {
        while self.rest.is_empty() {
            let Ok(Some(Ok(chunk))) = tokio::time::timeout(PATIENCE, self.chunks.next()).await else {
                return Err(Refusal::Malformed);
            };
            self.rest = chunk;
        }
        Ok(())
    }

    async fn manifest(&mut self) -> Result<Manifest, Refusal> {
        let mut line = Vec::new();
        while !line.ends_with(b"\n") {
            self.fill().await?;
            let len = memchr::memchr(b'\n', &self.rest).map_or(self.rest.len(), |end| end + 1);
            line.extend_from_slice(&self.rest.split_to(len));
            if line.len() > MAX_TEXT {
                return Err(Refusal::TooMuch);
            }
        }
        let manifest: Manifest = serde_json::from_slice(&line).map_err(|_| Refusal::Malformed)?;
        let bytes = manifest.files.iter().map(|file| file.size).fold(0, u64::saturating_add);
        if bytes > MOST_BYTES || manifest.files.len() > MOST_FILES {
            return Err(Refusal::TooMuch);
        }
        if manifest.files.is_empty() { Err(Refusal::Malformed) } else { Ok(manifest) }
    }

    async fn save(&mut self, Delivered { path, .. }: &Delivered, size: u64) -> Result<(), Refusal> {
        tokio::fs::create_dir_all(path.with_file_name("")).await?;
        let mut file = tokio::fs::File::create_new(path).await?;
        let mut missing = size;
        while missing > 0 {
            self.fill().await?;
            let len = missing.min(self.rest.len() as u64);
            file.write_all(&self.rest.split_to(len as usize)).await?;
            missing -= len;
        }
        Ok(file.flush().await?)
    }
}
