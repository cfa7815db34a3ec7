import { testToolchains } from './toolchain.js';

const CHECK_C = '#include <stdio.h>\nint main(void) { return puts("PASSED") < 0; }\n';

// Not `go test`: with an empty cache, it would compile much of the standard library first.
const CHECK_GO = `package main

import "github.com/mitchellh/go-wordwrap"

func main() { println(wordwrap.WrapString("PASSED", 80)) }
`;
const CARGO_TOML = `[package]
name = "tiny"
version = "1.0.0"
edition = "2021"

[lib]
doctest = false

[dependencies]
itoa = "=1.0.11"
`;
const CHECK_RS = `#[test]
fn formats() {
    assert_eq!(itoa::Buffer::new().format(4), "4");
    println!("PASSED");
}
`;
const CMAKE_LISTS = `cmake_minimum_required(VERSION 3.20)
project(tiny C)
enable_testing()
add_executable(check check.c)
add_test(NAME check COMMAND check)
`;

testToolchains([
  {
    name: 'Go',
    needs: ['go version'],
    files: {
      'go.mod': 'module tiny\n\ngo 1.19\n\nrequire github.com/mitchellh/go-wordwrap v1.0.1\n',
      'main.go': CHECK_GO,
    },
    command: 'go mod tidy && go run . 2>&1',
    offline: 'go run .',
  },
  {
    name: 'Cargo',
    needs: ['which cargo', 'cc --version'],
    files: { '.gitignore': 'target\n', 'Cargo.toml': CARGO_TOML, 'src/lib.rs': CHECK_RS },
    command: 'cargo test -- --nocapture',
    offline: 'cargo test --offline -- --nocapture',
  },
  {
    name: 'Make',
    needs: ['make --version', 'cc --version'],
    files: { Makefile: 'test: check\n\t./check\n', 'check.c': CHECK_C },
    command: 'make test',
    hasRegistry: false,
  },
  {
    name: 'CMake',
    needs: ['cmake --version', 'make --version', 'cc --version'],
    files: { 'CMakeLists.txt': CMAKE_LISTS, 'check.c': CHECK_C },
    command: 'cmake -B build && cmake --build build && ctest --test-dir build --verbose',
    hasRegistry: false,
  },
]);
