#[cfg(test)]
mod order {
    use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

    static LIMIT: AtomicU32 = AtomicU32::new(10);

    #[test]
    fn default_limit() {
        assert_eq!(LIMIT.load(SeqCst), 10);
    }

    #[test]
    fn raises_limit() {
        LIMIT.store(20, SeqCst);
    }
}

#[cfg(test)]
mod together {
    use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

    static SETTING: AtomicU32 = AtomicU32::new(0);

    fn set_and_get(value: u32) {
        SETTING.store(value, SeqCst);
        assert_eq!(SETTING.load(SeqCst), value);
    }

    #[test]
    fn one() {
        set_and_get(1);
    }

    #[test]
    fn two() {
        set_and_get(2);
    }
}
