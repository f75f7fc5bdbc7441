// Maps, strings and sorting on a second thread, without end.
use std::collections::{BTreeMap, HashMap};

fn work() -> usize {
    let mut counts: HashMap<String, u64> = HashMap::new();
    for i in 0..50_000u64 {
        *counts.entry(format!("{}", i * 7919 % 10_007)).or_default() += i;
    }
    let ordered: BTreeMap<_, _> = counts.into_iter().collect();
    ordered.keys().map(|key| key.len()).sum()
}

fn main() {
    std::thread::spawn(|| while work() > 0 {}).join().unwrap();
}
