use std::{fs, io::Write};

use pairlink_core::AtomicFile;
use tempfile::{TempDir, tempdir};

fn count_entries(directory: &TempDir) -> usize {
    fs::read_dir(directory).unwrap().count()
}

#[test]
fn old_file_is_unchanged_until_commit() {
    let directory = tempdir().unwrap();
    let path = directory.path().join("model");
    fs::write(&path, "old").unwrap();
    let mut file = AtomicFile::create(&path).unwrap();
    file.write_all(b"new").and_then(|()| file.flush()).unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"old");
    file.commit().unwrap();
    assert_eq!((fs::read_to_string(&path).unwrap().as_str(), count_entries(&directory)), ("new", 1));
}

#[test]
fn dropped_file_leaves_no_temporary_file() {
    let directory = tempdir().unwrap();
    AtomicFile::create(directory.path().join("model")).unwrap().write_all(&[0; 100_000]).unwrap();
    assert_eq!(count_entries(&directory), 0);
}

#[test]
fn failed_commit_names_path_and_leaves_no_temporary_file() {
    let directory = tempdir().unwrap();
    let path = directory.path().join("taken-meanwhile");
    let file = AtomicFile::create(&path).unwrap();
    fs::create_dir(&path).unwrap();
    assert!(file.commit().unwrap_err().to_string().contains("taken-meanwhile"));
    assert_eq!(count_entries(&directory), 1);
}

#[test]
fn directory_or_missing_parent_is_rejected_with_path() {
    let directory = tempdir().unwrap();
    for path in [directory.path().to_owned(), directory.path().join("missing").join("model")] {
        let error = AtomicFile::write(&path, b"new").unwrap_err().to_string();
        assert!(error.starts_with(path.to_str().unwrap()), "{error}");
    }
}

#[cfg(unix)]
#[test]
fn symlinks_and_permissions_survive_rewrite() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let directory = tempdir().unwrap();
    let [target, link, new_file] = ["real", "link", "fresh"].map(|name| directory.path().join(name));
    let get_mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    fs::write(&target, "old").unwrap();
    AtomicFile::write(&new_file, b"").unwrap();
    assert_eq!(get_mode(&new_file), get_mode(&target));

    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&target, &link).unwrap();
    AtomicFile::write(&link, b"new").unwrap();
    assert!(link.is_symlink());
    assert_eq!((fs::read_to_string(&target).unwrap().as_str(), get_mode(&target)), ("new", 0o640));
}

#[test]
fn failed_group_commit_never_mixes_old_and_new_files() {
    let directory = tempdir().unwrap();
    let paths = ["first", "second", "third"].map(|name| directory.path().join(name));
    let files = paths.each_ref().map(|path| {
        fs::write(path, "old").unwrap();
        let mut file = AtomicFile::create(path).unwrap();
        file.write_all(b"new").unwrap();
        file
    });
    // A directory can be neither deleted nor replaced as a file.
    fs::remove_file(&paths[1]).and_then(|()| fs::create_dir(&paths[1])).unwrap();
    assert!(AtomicFile::commit_all(files.into()).is_err());
    assert!(paths.iter().filter_map(|path| fs::read(path).ok()).all(|content| content == b"old"));
}
