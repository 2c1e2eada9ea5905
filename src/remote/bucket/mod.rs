//! Buckets in S3 and Google Cloud Storage, reached by blocking calls.

mod aws;
mod prefix;
mod profile;
mod transfer;

use std::borrow::Cow;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey};
use object_store::list::{PaginatedListOptions, PaginatedListResult, PaginatedListStore};
use object_store::path::Path;
use object_store::{ClientConfigKey, Error, ObjectMeta, ObjectStore, ObjectStoreExt, RetryConfig};

pub use self::prefix::Prefix;
use super::net;
use crate::run::signals;
use crate::text::problem::{Context, Problem, Result};
use crate::text::units;

const TICK: Duration = Duration::from_millis(100);
/// So many bytes show that a bucket is alive, as does any answer.
const SIGN_OF_LIFE: u64 = 32 << 10;
/// The client limits the time of a whole request, which no limit suits; `wait` limits silence.
const NO_TIMEOUT: &str = "30d";

trait Store: ObjectStore + PaginatedListStore {}

impl<T: ObjectStore + PaginatedListStore> Store for T {}

/// How long to bear with a bucket.
#[derive(Clone, Copy)]
pub struct Patience {
    pub silence: Duration,
    pub retries: usize,
}

pub struct Bucket {
    store: Arc<dyn Store>,
    silence: Duration,
    /// Bytes moved by all transfers, which share one link and so are judged together.
    moved: Arc<AtomicU64>,
}

/// A URL's scheme and bucket, and its key.
pub fn split(url: &str) -> Result<(&str, &str)> {
    let start = url.find("://").map_or(0, |at| at + 3);
    let end = url[start..].find('/').map_or(url.len(), |at| start + at);
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b".-_".contains(&byte);
    if start == end || !url[start..end].bytes().all(is_plain) {
        // What stands there may be a password, so it is not shown.
        return Err(Problem::new(format!("a bucket's name must follow {}", &url[..start]))
            .advise("credentials go in the environment or a profile, never in the URL"));
    }
    Ok((&url[..end], url.get(end + 1..).unwrap_or_default()))
}

/// A key exactly as it is written.
pub fn key(text: &str) -> Result<Path> {
    Path::parse(text)
        .ok()
        .filter(|key| key.as_ref() == text)
        .ok_or_else(|| Problem::new("its key has an empty part, `.`, `..` or a control character"))
}

impl Bucket {
    /// `url` is a scheme and a bucket's name.
    pub fn connect(url: &str, patience: Patience) -> Result<Self> {
        let _inside = net::runtime()?.enter();
        let retry = RetryConfig {
            max_retries: patience.retries,
            retry_timeout: Duration::MAX,
            ..RetryConfig::default()
        };
        let store: Arc<dyn Store> = match url.strip_prefix("s3://") {
            Some(name) => Arc::new(
                aws::builder(name, patience.silence)?.with_retry(retry).build().map_err(problem)?,
            ),
            None => {
                let builder = GoogleCloudStorageBuilder::from_env().with_url(url).with_retry(retry);
                let timeout = GoogleConfigKey::Client(ClientConfigKey::Timeout);
                Arc::new(builder.with_config(timeout, NO_TIMEOUT).build().map_err(problem)?)
            }
        };
        Ok(Self { store, silence: patience.silence, moved: Arc::default() })
    }

    /// Waits for a request until the bucket has been silent for too long, or the build is stopped.
    fn wait<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        net::runtime()?.block_on(async {
            // Ticks are counted, not the clock, which runs on during Ctrl-Z.
            let (mut work, mut silent, mut mark) =
                (pin!(work), Duration::ZERO, self.moved.load(Relaxed));
            while silent < self.silence {
                if let Ok(done) = tokio::time::timeout(TICK, &mut work).await {
                    self.moved.fetch_add(SIGN_OF_LIFE, Relaxed);
                    return Ok(done);
                }
                if signals::received().is_some() {
                    return Err(Problem::new("interrupted"));
                }
                let moved = self.moved.load(Relaxed);
                (silent, mark) = if moved - mark >= SIGN_OF_LIFE {
                    (Duration::ZERO, moved)
                } else {
                    (silent + TICK, mark)
                };
            }
            Err(Problem::new(format!("no answer for {}", units::show_duration(self.silence))))
        })
    }

    pub fn head(&self, key: &Path) -> Result<Option<ObjectMeta>> {
        match self.wait(self.store.head(key))? {
            Err(Error::NotFound { .. }) => Ok(None),
            meta => meta.map(Some).map_err(problem),
        }
    }

    /// Up to 1,000 of the keys below a folder: at any depth, or else only those directly in it.
    pub fn page(
        &self,
        folder: &str,
        deep: bool,
        page_token: Option<String>,
    ) -> Result<PaginatedListResult> {
        let delimiter = (!deep).then_some(Cow::Borrowed("/"));
        self.list(folder, PaginatedListOptions { delimiter, page_token, ..Default::default() })
    }

    /// A bucket that is not there answers a question about an object as an empty one does.
    pub fn check_exists(&self, folder: &str) -> Result<()> {
        match self.list(folder, PaginatedListOptions { max_keys: Some(1), ..Default::default() }) {
            Err(problem) if problem.message().contains("NoSuchBucket") => Err(problem),
            _ => Ok(()),
        }
    }

    fn list(&self, folder: &str, options: PaginatedListOptions) -> Result<PaginatedListResult> {
        let prefix = (!folder.is_empty()).then(|| format!("{folder}/"));
        self.wait(self.store.list_paginated(prefix.as_deref(), options))?.map_err(problem)
    }
}

/// A server's error may quote the request with its credentials, so only its code and message pass.
fn problem(error: Error) -> Problem {
    let text = net::root_cause(&error);
    let element = |name: &str| Some(text.split_once(&format!("<{name}>"))?.1.split_once('<')?.0);
    let problem = Problem::new(match (element("Code"), element("Message"), &error) {
        (Some(code), Some(message), _) => format!("{} ({code})", message.trim_end_matches('.')),
        (Some(code), None, _) => code.to_owned(),
        (None, _, Error::Precondition { .. }) => "it changed during the transfer".into(),
        _ => text.lines().next().unwrap_or_default().trim_end_matches([':', ' ']).to_owned(),
    });
    match error {
        Error::PermissionDenied { .. } | Error::Unauthenticated { .. } => {
            problem.advise("check the credentials, and that they may read, write and list there")
        }
        _ => problem,
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn read_text(file: &str) -> Result<String> {
    let bytes = match std::fs::read(file) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
        bytes => bytes.context(|| format!("cannot read {file}"))?,
    };
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
