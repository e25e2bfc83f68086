# The installed PyTorch, judged by its name and by its arch list.

compare_torch() {
    attempt 120 "$python" "$bundle/lib/try_torch.py"
    if ! grep -m 1 '^torch ' "$scratch/output" >"$scratch/torch"; then
        skip "$python has no PyTorch for CUDA that loads in time"
        return
    fi
    read -r _ release cuda arch_list <"$scratch/torch"
    record "torch $release"
    grep '^torch-error ' "$scratch/output" >>"$recording"
    echo "  PyTorch $release in a subprocess: $took ms ($outcome)"
    judge_build torch torch "$cuda" "${arch_list:--}" torch --python "$python"
}

if python=$(command -v "${PYTHON:-python3}"); then
    on_each_kind compare_torch
else
    skip "there is no ${PYTHON:-python3}"
fi
