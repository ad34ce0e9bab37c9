// Does one file operation for each argument, and prints its result or its errno.
use std::fs::{self, File};
use std::io::{Result, Write};
use std::time::{Duration, UNIX_EPOCH};

#[allow(deprecated)]
fn act(words: &[&str]) -> Result<String> {
    match *words {
        ["read", path] => return fs::read_to_string(path),
        ["readlink", path] => return Ok(fs::read_link(path)?.display().to_string()),
        ["is-link", path] => return Ok(fs::symlink_metadata(path)?.is_symlink().to_string()),
        ["time", path] => return Ok(fs::metadata(path)?.modified()?.duration_since(UNIX_EPOCH).unwrap().as_secs().to_string()),
        ["write", path, text] => fs::write(path, text)?,
        ["append-both", one, other] => {
            let open = |path| File::options().append(true).open(path);
            let (mut first, mut second) = (open(one)?, open(other)?);
            first.write_all(b"1")?;
            second.write_all(b"2")?;
        }
        ["touch", path, seconds] => File::open(path)?.set_modified(UNIX_EPOCH + Duration::from_secs(seconds.parse().unwrap()))?,
        ["symlink", target, path] => fs::soft_link(target, path)?,
        ["link", from, to] => fs::hard_link(from, to)?,
        ["rename", from, to] => fs::rename(from, to)?,
        ["mkdir", path] => fs::create_dir(path)?,
        ["unlink", path] => fs::remove_file(path)?,
        ["remove-all", path] => fs::remove_dir_all(path)?,
        _ => std::process::exit(1),
    }
    Ok("ok".into())
}

fn main() {
    for step in std::env::args().skip(1) {
        let result = act(&step.split(' ').collect::<Vec<_>>());
        println!("{}", result.unwrap_or_else(|error| format!("errno {}", error.raw_os_error().unwrap())));
    }
}
