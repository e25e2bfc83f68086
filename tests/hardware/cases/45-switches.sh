# The variables that force or forbid the JIT. In each pair we believe that the one with PTX in its
# name has the last word.

for switches in \
    CUDA_FORCE_PTX_JIT=1 \
    CUDA_DISABLE_PTX_JIT=1 \
    CUDA_FORCE_JIT=1 \
    CUDA_DISABLE_JIT=1 \
    CUDA_FORCE_PTX_JIT=1,CUDA_DISABLE_PTX_JIT=1 \
    CUDA_FORCE_PTX_JIT=0,CUDA_FORCE_JIT=1 \
    CUDA_DISABLE_PTX_JIT=0,CUDA_DISABLE_JIT=1; do
    on_each_kind with_settings "$switches" compare_group switched
done
