//! Restoring a new clone from a shared cache, beside `rclone copy` from the same MinIO.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::Command;

use datamake::text::units::show_size;
use datamake::text::words::count;

use crate::measure::time;
use crate::project::Project;
use crate::results::Row;
use crate::targets::{Duel, LARGE_FILE};
use crate::{Bench, Result};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/.ci/s3.sh");
const KEYS: (&str, &str) = ("dummy-access-key", "dummy-secret-key");

/// MinIO on loopback, until this is dropped.
struct Server {
    folder: PathBuf,
    endpoint: String,
}

impl Server {
    fn start(folder: PathBuf) -> Result<Self> {
        if !Command::new(SCRIPT).arg("start").arg(&folder).status()?.success() {
            return Err("MinIO did not start".into());
        }
        let mut server = Self { folder, endpoint: String::new() };
        server.endpoint = fs::read_to_string(server.folder.join("endpoint"))?.trim().into();
        Ok(server)
    }

    /// Points either tool at this server, and at no other.
    fn aim(&self, mut command: Command) -> Command {
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("AWS_")) {
            command.env_remove(name);
        }
        command.envs([
            ("AWS_ENDPOINT_URL", &*self.endpoint),
            ("AWS_ACCESS_KEY_ID", KEYS.0),
            ("AWS_SECRET_ACCESS_KEY", KEYS.1),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("DATAMAKE_CACHE", "s3://bench/cache"),
            ("RCLONE_CONFIG", "/dev/null"),
            ("RCLONE_S3_PROVIDER", "Minio"),
            ("RCLONE_S3_ENDPOINT", &*self.endpoint),
            ("RCLONE_S3_ACCESS_KEY_ID", KEYS.0),
            ("RCLONE_S3_SECRET_ACCESS_KEY", KEYS.1),
            ("NO_PROXY", "127.0.0.1"),
        ]);
        command
    }

    fn rclone(&self, project: &Project, args: &[&str]) -> Command {
        self.aim(project.command(self.folder.join("bin/rclone"), args))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = Command::new(SCRIPT).arg("stop").arg(&self.folder).status();
    }
}

pub fn small(bench: &Bench) -> Result<Vec<Row>> {
    let (project, files) = (bench.project("cache-small"), bench.scaled(10_000));
    project.write_each("seed/%", files)?;
    let wildcard = format!("wildcard \"n\" from=\"0000000\" to=\"{:07}\"", files - 1);
    restore(bench, &project, ("Restoring small outputs", count(files, "file")), &wildcard)
}

pub fn large(bench: &Bench) -> Result<Vec<Row>> {
    let (project, bytes) = (bench.project("cache-large"), bench.scaled(LARGE_FILE) as u64);
    let mut file = project.create("seed/s0")?;
    io::copy(&mut blake3::Hasher::new().finalize_xof().take(bytes), &mut file)?;
    file.flush()?;
    restore(bench, &project, ("Restoring a large output", show_size(bytes)), "wildcard \"n\" 0")
}

/// The recipes move `seed/` to `out/`, so a job that ran in place of a restore would fail.
fn restore(
    bench: &Bench,
    project: &Project,
    (case, size): (&'static str, String),
    wildcard: &str,
) -> Result<Vec<Row>> {
    let server = Server::start(project.folder.with_extension("minio"))?;
    let target = r#"target "out/s{n}" { ignore "seed/*"; run "mv seed/s{n} {output}"; }"#;
    project.write("Datafile.kdl", &format!("{wildcard}\n{target}"))?;
    let expected = digest(project, "seed")?;
    time(server.rclone(project, &["copy", "--transfers=16", "seed", ":s3:bench/plain"]))?;
    let build = || server.aim(bench.datamake(project, &[]));
    if bench.times_datamake() {
        time(build())?;
    }
    let from_nothing = |command| {
        project.remove(&["out", ".datamake"])?;
        let sample = time(command)?;
        if digest(project, "out")? == expected {
            Ok(sample)
        } else {
            Err("the restored files differ".into())
        }
    };
    Duel { case, size, peer: "rclone", at_least: 1.0, rounds: bench.slow_runs() }.run(
        bench,
        |_| from_nothing(build()),
        |_| from_nothing(server.rclone(project, &["copy", ":s3:bench/plain", "out"])),
    )
}

/// Of the contents of a folder's files, in order.
fn digest(project: &Project, folder: &str) -> Result<blake3::Hash> {
    let mut hasher = blake3::Hasher::new();
    for file in walkdir::WalkDir::new(project.folder.join(folder)).min_depth(1).sort_by_file_name()
    {
        hasher.update_reader(File::open(file?.path())?)?;
    }
    Ok(hasher.finalize())
}
