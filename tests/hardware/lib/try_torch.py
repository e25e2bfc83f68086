"""Print PyTorch's version, CUDA and arch list, then what became of one tensor operation."""

import importlib

# Most releases give only the text of a CUDA error.
CODES = {
    "driver on your system is too old": 35,
    "driver version is insufficient": 35,
    "busy or unavailable": 46,
    "invalid device function": 98,
    "kernel image is invalid": 200,
    "no kernel image is available": 209,
    "JIT compiler library not found": 221,
    "unsupported toolchain": 222,
    "JIT compilation was disabled": 223,
    "named symbol not found": 500,
}


def main() -> None:
    torch = importlib.import_module("torch")
    if not torch.version.cuda:
        return
    # get_arch_list() is empty when CUDA does not start, which is a case worth comparing.
    arch_list = ",".join((torch._C._cuda_getArchFlags() or "").split())
    print("torch", torch.__version__, torch.version.cuda, arch_list, flush=True)
    try:
        print("ok 0" if torch.ones(1, device="cuda").add(1).item() == 2 else "wrong-value 1")
    except Exception as error:
        print("torch-error", repr(error))
        print(type(error).__name__, next((CODES[text] for text in CODES if text in str(error)), 1))


if __name__ == "__main__":
    main()
