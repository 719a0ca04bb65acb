//! Everyday ways to make short-lived objects take no heap once they are warm.

mod support;

/// The idioms that run into a limit which the manual states, and so may allocate.
const LIMITED: [&str; 4] = ["list of three", "small sort", "lent nest", "lent lambda"];

#[test]
fn warm_idioms_allocate_nothing_and_compute_the_same() {
    let run = |options: &str| {
        let printed =
            support::run(&support::classes("idioms"), &format!("--set deterministic=true {options} Idioms")).success();
        let columns = |line: &str| <[String; 3]>::try_from(Vec::from_iter(line.split('\t').map(String::from))).unwrap();
        Vec::from_iter(printed.lines().map(columns))
    };
    let (optimised, plain) = (run("--set jit.verify=true"), run("--set escape.analysis=false"));
    assert!(optimised.len() > 50 && plain.len() == optimised.len());
    for ([name, checksum, bytes], [_, expected, plain_bytes]) in optimised.iter().zip(&plain) {
        assert_eq!(checksum, expected, "{name}");
        assert!(bytes == "0" || LIMITED.contains(&name.as_str()), "{name} takes {bytes} bytes");
        assert_ne!(plain_bytes, "0", "{name} makes no objects");
    }
}
