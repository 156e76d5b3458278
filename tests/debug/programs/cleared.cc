#include <iostream>
#include <thread>

namespace store {
struct Box {
    long *item;
    long uses;
    long take(long extra);
};

long value = 42;
Box shelf = {&value, 0};

__attribute__((noinline)) long Box::take(long extra) {
    uses++;               // counts
    return *item + extra; // crashes
}
} // namespace store

__attribute__((noinline)) static void clear() {
    store::shelf.item = nullptr; // clears
}

int main(int count, char **) {
    std::cout << "took " << store::shelf.take(count) << std::endl; // first call
    std::thread(clear).join();
    std::cout << "took " << store::shelf.take(count) << std::endl; // second call
}
