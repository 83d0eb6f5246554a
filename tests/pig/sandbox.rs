//! A folder of its own in which a test runs `pig`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

pub const PIG: &str = env!("CARGO_BIN_EXE_pig");

/// Settings under which a few rows take the paths that very many would.
pub const TINY_BATCHES: &[&str] = &["-Dpig.exec.batch.rows=2", "-Dpig.exec.split.size=64", "-Dpig.exec.threads=4"];
pub const TINY_MEMORY: &[&str] =
    &["-Dpig.memory.limit=0", "-Dpig.exec.small.input=0", "-Dpig.exec.split.size=64", "-Dpig.exec.threads=3"];

pub fn project_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub struct Sandbox(TempDir);

pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Run {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Run { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Run {
    /// What a run that must succeed printed.
    #[track_caller]
    pub fn output(self) -> String {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self.stdout
    }

    /// Checks that the run failed without crashing, and said each of `words`.
    #[track_caller]
    pub fn fails_with(self, words: &[&str]) -> Run {
        assert!(matches!(self.code, Some(2..=7)), "exit {:?}: {}{}", self.code, self.stdout, self.stderr);
        for word in words {
            assert!(self.stderr.contains(word), "`{word}` is not in: {}", self.stderr);
        }
        self
    }
}

impl Sandbox {
    /// It starts with the conformance cases' `data` folder.
    pub fn new() -> Sandbox {
        let sandbox = Sandbox(TempDir::new().unwrap());
        sandbox.copy_from_project("tests/data/conformance/data", "data");
        sandbox
    }

    pub fn with(name: &str, contents: impl AsRef<[u8]>) -> Sandbox {
        let sandbox = Sandbox::new();
        sandbox.write(name, contents);
        sandbox
    }

    pub fn copy_from_project(&self, from: &str, to: &str) {
        for file in files_under(&project_path(from)) {
            self.write(Path::new(to).join(file.strip_prefix(project_path(from)).unwrap()), fs::read(&file).unwrap());
        }
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The names in a folder, in order.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let mut names: Vec<String> = fs::read_dir(self.path(folder))
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// The part files of a stored folder, end to end.
    pub fn stored(&self, folder: &str) -> String {
        self.list(folder)
            .iter()
            .filter(|name| name.starts_with("part"))
            .map(|name| self.read(&format!("{folder}/{name}")))
            .collect()
    }

    pub fn command_for(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.path(""))
            .env("TZ", "UTC")
            .env("HOME", self.path("home"))
            .env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"))
            .env_remove("XDG_STATE_HOME")
            .env_remove("PIG_OPTS")
            .env_remove("PIG_HOME")
            .env_remove("PIG_CONF_DIR")
            .env_remove("HADOOP_CONF_DIR")
            .stdin(Stdio::null());
        command
    }

    pub fn pig(&self, arguments: &[&str]) -> Run {
        self.command_for(PIG).args(arguments).output().unwrap().into()
    }

    pub fn run_with(&self, options: &[&str], script: &str) -> Run {
        self.write("script.pig", script);
        self.pig(&[options, &["script.pig"]].concat())
    }

    pub fn run(&self, script: &str) -> Run {
        self.run_with(&[], script)
    }
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.into_iter().flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// With the smallest blocks, so that a modest input has several.
pub fn bzip2(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Decompresses by the file's name.
pub fn read_unpacked(path: &Path) -> Vec<u8> {
    let (packed, mut bytes) = (fs::read(path).unwrap(), Vec::new());
    let mut reader: Box<dyn std::io::Read> = match path.extension().and_then(|extension| extension.to_str()) {
        Some("gz") => Box::new(flate2::read::MultiGzDecoder::new(&packed[..])),
        Some("bz2") => Box::new(bzip2::read::MultiBzDecoder::new(&packed[..])),
        _ => Box::new(&packed[..]),
    };
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

pub fn sorted_lines(text: &str) -> Vec<&str> {
    let mut lines: Vec<&str> = text.lines().collect();
    lines.sort_unstable();
    lines
}

/// A port on this machine that stands for a server, which a script must not reach.
pub struct UnusedServer {
    listener: std::net::TcpListener,
    pub address: String,
}

impl UnusedServer {
    pub fn new() -> UnusedServer {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        UnusedServer { address: listener.local_addr().unwrap().to_string(), listener }
    }

    /// The keys and values that send all requests for S3 here.
    pub fn s3_settings(&self) -> [(&str, String); 3] {
        let endpoint = format!("http://{}", self.address);
        [("fs.s3a.endpoint", endpoint), ("fs.s3a.access.key", "a".into()), ("fs.s3a.secret.key", "b".into())]
    }

    #[track_caller]
    pub fn assert_unreached(&self) {
        assert!(self.listener.accept().is_err(), "the server has been reached");
    }
}
