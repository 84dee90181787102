use super::*;
use crate::machine::memory_bytes;

#[test]
fn memory_is_the_least_of_the_ram_and_the_cgroups() {
    let ram = ("proc/meminfo", "MemTotal:       8 kB\nMemFree: 1 kB\n");
    let (v1, v2) =
        (("proc/self/cgroup", "5:cpu:/\n4:memory:/a/b\n"), ("proc/self/cgroup", "0::/a/b"));
    let no_limit = ("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    for (files, expected) in [
        (&[][..], None),
        (&[ram], Some(8192)),
        (&[ram, v2, ("sys/fs/cgroup/a/b/memory.max", "max\n")], Some(8192)),
        (&[ram, v2, ("sys/fs/cgroup/a/b/memory.max", "9000\n")], Some(8192)),
        (&[ram, v2, ("sys/fs/cgroup/a/memory.max", "100\n")], Some(100)),
        (&[ram, v2, ("sys/fs/cgroup/memory.max", "200\n")], Some(200)),
        (
            &[ram, v1, no_limit, ("sys/fs/cgroup/memory/a/b/memory.limit_in_bytes", "300")],
            Some(300),
        ),
        (&[v1, no_limit], None),
    ] {
        let root = tempfile::tempdir().unwrap();
        for (name, content) in files {
            fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
            fs::write(root.path().join(name), content).unwrap();
        }
        assert_eq!(memory_bytes(root.path()), expected, "{files:?}");
    }
}

#[test]
fn a_disk_is_found_before_its_directory_exists() {
    let (root, disk) = (tempfile::tempdir().unwrap(), Machine::this_one().disk);
    fs::write(root.path().join("segment"), [0; 100]).unwrap();
    assert_eq!(disk(root.path()).unwrap().held_bytes, 100);
    assert_eq!(disk(&root.path().join("not/yet")).unwrap().held_bytes, 0);
}
