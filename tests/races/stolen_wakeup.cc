// A consumer waits with `if`. Another can take the item between its being woken and its getting the
// lock, and it then takes from an empty queue. -DFIXED waits with `while`.
#include <condition_variable>
#include <deque>
#include <mutex>
#include <stdexcept>
#include <thread>

namespace {

constexpr int items_each = 1;

std::mutex lock;
std::condition_variable filled;
std::deque<int> queue;

void consume(int count) {
    for (int i = 0; i < count; i++) {
        std::unique_lock<std::mutex> held(lock);
#ifdef FIXED
        while (queue.empty())
#else
        if (queue.empty())
#endif
            filled.wait(held); // window
        (void)queue.at(0);
        queue.pop_front();
    }
}

void produce(int count) {
    const std::lock_guard<std::mutex> held(lock);
    queue.insert(queue.end(), count, 1);
    filled.notify_one();
}

} // namespace

int main() {
    std::thread first(consume, items_each);
    std::thread second(consume, items_each);
    produce(items_each);
    produce(items_each);
    first.join();
    second.join();
}
