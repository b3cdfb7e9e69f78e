"""Each pattern that freezes a batch, repaired with no verification and then compared by value."""

import numpy as np
import onnx
import pytest
from rewrite.rows import assert_same_rows, session
from support.oracles import Builder

import dims64
from dims64 import ReshapeError

# In each graph, FROZEN stands for the batch, and TWICE and THRICE for its multiples.
ANY_BATCH = {
    "heads": """(float[FROZEN,4,6] x) => (float[FROZEN,4,6] y)
        <int64[4] a={FROZEN,4,2,3}, int64[3] b={TWICE,4,3}, int64[3] c={FROZEN,4,6}> {
        s = Reshape(x,a) t = Transpose<perm=[0,2,1,3]>(s) h = Reshape(t,b)
        k = Transpose<perm=[0,2,1]>(h) w = MatMul(h,k) p = Softmax(w) o = MatMul(p,h)
        y = Reshape(o,c) }""",
    "time first": """(float[FROZEN,3,2] x) => (float[3,FROZEN,2] y)
        <int64[2] a={THRICE,2}, int64[3] b={3,FROZEN,2}, float[2,2] w={1,2,3,4}> {
        t = Transpose<perm=[1,0,2]>(x) f = Reshape(t,a) g = Gemm(f,w) y = Reshape(g,b) }""",
    "class token": """(float[FROZEN,3,2] x) => (float[FROZEN,4,2] y)
        <float[1,1,2] q={1,2}, int64[3] s={FROZEN,1,2}> {
        t = Expand(q,s) y = Concat<axis=1>(t,x) }""",
    "input with no batch": """(float[FROZEN,3] x, float t) => (float[FROZEN,3] y)
        <int64[2] s={FROZEN,1}> { e = Expand(t,s) c = Cos(e) y = Mul(x,c) }""",
    "offsets into a flattened tensor": """(float[FROZEN,3,2] x) => (float[FROZEN,2] y)
        <int64[2] s={THRICE,2}, int64 zero={0}, int64 stop={THRICE}, int64 step={3}> {
        first = Gather<axis=2>(x,zero) best = ArgMax<axis=1,keepdims=0>(first)
        offsets = Range(zero,stop,step) at = Add(best,offsets) f = Reshape(x,s)
        y = Gather(f,at) }""",
    "offsets by a dynamic length": """(float[FROZEN,L,2] x) => (float[FROZEN,2] y)
        <int64[2] s={-1,2}, int64 zero={0}, int64 stop={FROZEN}, int64 one={1}> {
        first = Gather<axis=2>(x,zero) best = ArgMax<axis=1,keepdims=0>(first)
        rows = Range(zero,stop,one) length = Shape<start=1,end=2>(x) offsets = Mul(rows,length)
        at = Add(best,offsets) f = Reshape(x,s) y = Gather(f,at) }""",
    "coordinates": """(float[FROZEN,3] x) => (float[FROZEN] y)
        <int64 zero={0}, int64 stop={FROZEN}, int64 one={1}, int64[1] last={1}> {
        best = ArgMax<axis=1>(x) r = Range(zero,stop,one) rows = Unsqueeze(r,last)
        at = Concat<axis=1>(rows,best) y = GatherND(x,at) }""",
    "two batches in one": """(float[FROZEN,3] a, float[FROZEN,3] b) => (float[FROZEN,3] y) {
        both = Concat<axis=0>(a,b) s = Softmax(both) p, q = Split<num_outputs=2>(s)
        y = Sub(p,q) }""",
    "slice of the whole batch": """(float[FROZEN,4] x) => (float[FROZEN,2] y)
        <int64[2] a={0,1}, int64[2] b={FROZEN,3}> { y = Slice(x,a,b) }""",
    "resize": """(float[FROZEN,1,2,2] x) => (float[FROZEN,1,4,4] y) <int64[4] s={FROZEN,1,4,4}> {
        y = Resize<mode="linear">(x,,,s) }""",
    "dynamic length": """(float[FROZEN,L,4] x) => (float[FROZEN,L,2,2] y)
        <int64[1] n={FROZEN}, int64[2] heads={2,2}, int64[2] ones={1,1}> {
        length = Shape<start=1,end=2>(x) s = Concat<axis=0>(n,length,heads) r = Reshape(x,s)
        m = Concat<axis=0>(n,length,ones) mask = ConstantOfShape<value=float[1]{2}>(m)
        y = Mul(r,mask) }""",
    "divided by the batch": """(float[FROZEN,3] x) => (float[FROZEN,3] y) {
        n = Shape<end=1>(x) f = Cast<to=1>(n) y = Div(x,f) }""",
    "recurrent state": """(float[FROZEN,3,1] x, float[1,FROZEN,1] h) => (float[1,FROZEN,1] y)
        <float[1,1,1] w={0.5}> {
        t = Transpose<perm=[1,0,2]>(x) all, y = RNN<hidden_size=1>(t,w,w,,,h) }""",
    "if": """(float[FROZEN,2,3] x, bool flag) => (float[FROZEN,6] y) <int64[2] s={FROZEN,6}> {
        y = If(flag) <
            then_branch = a () => (float[FROZEN,6] o) { o = Reshape(x,s) },
            else_branch = b () => (float[FROZEN,6] o) { o = ConstantOfShape(s) }> }""",
    "loop": """(float[FROZEN,3,2] x) => (float[FROZEN,2] y, float[3,FROZEN,2] all)
        <int64 n={3}, bool go={1}, int64[2] s={FROZEN,2}> {
        start = ConstantOfShape(s)
        y, all = Loop(n,go,start) <body = b (int64 i, bool c, float[FROZEN,2] h)
                => (bool d, float[FROZEN,2] k, float[FROZEN,2] o) {
            d = Identity(c) step = Gather<axis=1>(x,i) r = Reshape(step,s) k = Add(h,r)
            o = Tanh(k) }> }""",
    "scan": """(float[FROZEN,3,2] x) => (float[FROZEN,2] y) <int64[2] s={FROZEN,2}> {
        start = ConstantOfShape(s)
        y = Scan(start,x) <num_scan_inputs=1, scan_input_axes=[1],
            body = b (float[FROZEN,2] h, float[FROZEN,2] e) => (float[FROZEN,2] k) {
            t = Tanh(h) k = Add(t,e) }> }""",
    "scan that collects": """(float[FROZEN,3,2] x) => (float[] y, float[] z, float[] w)
        <int64[2] s={FROZEN,2}> {
        start = ConstantOfShape(s)
        last, y, a, b = Scan(start,x) <num_scan_inputs=1, scan_input_axes=[1],
            scan_output_axes=[1,0,-1], body = b (float[FROZEN,2] h, float[FROZEN,2] e) =>
            (float[FROZEN,2] k, float[FROZEN,2] p, float[FROZEN,2] q, float[FROZEN,2] r) {
            k = Add(h,e) p = Tanh(k) q = Neg(k) r = Abs(k) }>
        z = Transpose<perm=[1,0,2]>(a) w = Relu(b) }""",
    "function on rows and on weights": """(float[FROZEN,2,2] x) => (float[FROZEN,4] y)
        <float[1,2,2] w={1,2,3,4}> { a = local.flat(x) b = local.flat(w) y = Add(a,b) }
        <domain: "local", opset_import: ["" : 18]>
        flat (v) => (o) { s = Constant<value_ints=[-1,4]>() o = Reshape(v,s) }""",
    "quantized": """(float[FROZEN,2,2] x) => (float[FROZEN,4] y)
        <float scale={0.1}, int8 zero={0}, int64[2] s={FROZEN,4}> {
        q = QuantizeLinear(x,scale,zero) d = DequantizeLinear(q,scale,zero) y = Reshape(d,s) }""",
    "half floats": """(float16[FROZEN,2] x) => (float16[FROZEN,4] y) <int64[2] s={FROZEN,2}> {
        c = ConstantOfShape(s) h = Cast<to=10>(c) y = Concat<axis=1>(x,h) }""",
    "sequence": """(float[FROZEN,4] x) => (float[FROZEN,2] y) <int64 two={2}, int64 one={1}> {
        parts = SplitToSequence<axis=1>(x,two) y = SequenceAt(parts,one) }""",
    "regions": """(float[FROZEN,1,4,4] x, float[FROZEN,4] box) => (float[FROZEN,1,2,2] y)
        <int64 zero={0}, int64 stop={FROZEN}, int64 one={1}> { rows = Range(zero,stop,one)
        y = RoiAlign<output_height=2,output_width=2,sampling_ratio=1>(x,box,rows) }""",
    "pooled and unpooled": """(float[FROZEN,2,4,4] x) => (float[FROZEN,2,4,4] y)
        <int64[4] s={FROZEN,2,4,4}> { p, at = MaxPool<kernel_shape=[2,2],strides=[2,2]>(x)
        y = MaxUnpool<kernel_shape=[2,2],strides=[2,2]>(p,at,s) }""",
    "a kernel for each row": """(float[FROZEN,2,4,4] x, float[FROZEN,8] k)
        => (float[FROZEN,2,3,3] y)
        <int64[4] a={1,TWICE,4,4}, int64[4] b={TWICE,1,2,2}, int64[4] c={FROZEN,2,3,3},
         int64[1] n={TWICE}, int64[1] second={1}, int64 zero={0}> {
        r = Reshape(x,a) w = Reshape(k,b) f = ReduceMax<keepdims=0>(w,second) g = Flatten(f)
        bias = Gather<axis=1>(g,zero) o = Conv<group=TWICE>(r,w,bias) y = Reshape(o,c) }""",
    "a transposed kernel for each row": """(float[FROZEN,2,3] x, float[FROZEN,18] k)
        => (float[FROZEN,3,7] y)
        <int64[3] a={1,TWICE,3}, int64[3] b={TWICE,3,3}, int64[3] c={FROZEN,3,7}> {
        r = Reshape(x,a) w = Reshape(k,b) o = ConvTranspose<group=FROZEN,strides=[2]>(r,w)
        y = Reshape(o,c) }""",
    "a scale for each row": """(float[FROZEN,2,3] x, float[FROZEN,2] g) => (float[FROZEN,2,3] y)
        <int64[3] a={1,TWICE,3}, int64[1] b={TWICE}, int64[3] c={FROZEN,2,3}> { r = Reshape(x,a)
        s = Reshape(g,b) n = InstanceNormalization(r,s,s) y = Reshape(n,c) }""",
    "elements of a flattened tensor": """(float[FROZEN,3] x) => (float[THRICE] y)
        <int64[1] s={THRICE}, int64 zero={0}, int64 stop={THRICE}, int64 step={3}> {
        best = ArgMax<axis=1,keepdims=0>(x) offsets = Range(zero,stop,step) at = Add(best,offsets)
        f = Reshape(x,s) g = GatherElements(f,at) z = ConstantOfShape(s)
        y = ScatterElements(z,at,g) }""",
    "offsets into a constant mask": """(float[FROZEN,L] x) => (float[FROZEN,L] y)
        <int64 zero={0}, int64 stop={FROZEN}, int64 one={1}, int64[1] last={1}> {
        s = Shape(x) n = Gather(s,one) all = Size(x) size = Reshape(all,last)
        mask = ConstantOfShape<value=float[1]{2}>(size) r = Range(zero,stop,one)
        u = Unsqueeze(r,last) o = Mul(u,n) p = Range(zero,n,one) at = Add(o,p) m = Gather(mask,at)
        y = Mul(x,m) }""",
    "repeats set by OneHot": """(float[FROZEN,3] x) => (float[FROZEN,9] y)
        <int64[1] one={1}, int64 rank={2}, int64[1] flat={2}> { n = Shape<start=1>(x)
        values = Concat<axis=0>(one,n) h = OneHot(one,rank,values) r = Reshape(h,flat)
        y = Tile(x,r) }""",
    "indices broadcast by adding them": """(float[FROZEN,3] x) => (float[FROZEN] y)
        <int64 zero={0}, int64 stop={FROZEN}, int64 one={1}> { rows = Range(zero,stop,one)
        best = ArgMax<axis=1,keepdims=0>(x) both = Add(rows,best) s = Shape(both)
        m = Gather<axis=1>(x,one) y = Expand(m,s) }""",
    "pooled as channels": """(float[FROZEN,6] x) => (float[1,FROZEN,3] y) <int64[1] z={0}> {
        u = Unsqueeze(x,z) y = MaxPool<kernel_shape=[2],strides=[2]>(u) }""",
    "masked fill": """(float[FROZEN,3,2] x, bool[FROZEN,3] mask) => (float[FROZEN,3,2] y)
        <float v={7}, int64[1] width={2}> { n = NonZero(mask) at = Transpose(n)
        count = Shape<end=1>(at) s = Concat<axis=0>(count,width) e = Expand(v,s)
        y = ScatterND(x,at,e) }""",
    "masked update": """(float[FROZEN,3] x, float[FROZEN,3] z) => (float[FROZEN,3] y)
        <float two={2}> { r = Relu(z) n = NonZero(r) at = Transpose(n) g = GatherND(z,at)
        u = Div(g,two) y = ScatterND<reduction="add">(x,at,u) }""",
    "keys and values in one cache": """(float[FROZEN,1,4] x, float[2,FROZEN,3,4] past)
        => (float[2,FROZEN,4,4] present) <int64 zero={0}, int64 one={1}, int64[1] first={0}> {
        k = Gather(past,zero) v = Gather(past,one) a = Concat<axis=1>(k,x) b = Concat<axis=1>(v,x)
        c = Unsqueeze(a,first) d = Unsqueeze(b,first) present = Concat<axis=0>(c,d) }""",
    "stacked sequence": """(float[FROZEN,3] x) => (float[2,FROZEN,3] y) { n = Neg(x)
        both = SequenceConstruct(x,n) y = ConcatFromSequence<axis=0,new_axis=1>(both) }""",
    "cropped to a size": """(float[FROZEN,5] x) => (float[FROZEN,3] y) <int64[2] s={FROZEN,3}> {
        y = CenterCropPad(x,s) }""",
    "loss for each row": """(float[FROZEN,3] x, int64[FROZEN] t) => (float[FROZEN] y) {
        y = SoftmaxCrossEntropyLoss<reduction="none">(x,t) }""",
    "quantized operators": """(float[FROZEN,2,4] x) => (float[FROZEN,4,1] y)
        <float s={0.05}, uint8 z={128}, bool[4] pick={1,0,0,1}> { q = QuantizeLinear(x,s,z)
        a = com.microsoft.QLinearSoftmax<axis=1,opset=13>(q,s,z,s,z)
        b = com.microsoft.QLinearAdd(a,s,z,q,s,z,s,z)
        w = com.microsoft.QLinearWhere(pick,a,s,z,b,s,z,s,z)
        c = com.microsoft.QLinearConcat<axis=1>(s,z,w,s,z,q,s,z)
        p = com.microsoft.QLinearAveragePool<kernel_shape=[2]>(c,s,z,s,z)
        g = com.microsoft.QLinearGlobalAveragePool(p,s,z,s,z) y = DequantizeLinear(g,s,z) }""",
    "fused product, time first": """(float[FROZEN,3,2] x) => (float[FROZEN,3,3] y) {
        t = Transpose<perm=[1,0,2]>(x)
        y = com.microsoft.FusedMatMul<transBatchA=1,transBatchB=1,transB=1>(t,t) }""",
    "fused attention": """(float[FROZEN,3,4] x) => (float[FROZEN,3,4] y) <float[4] g={1,2,3,4}> {
        a = com.microsoft.MultiHeadAttention<num_heads=2>(x,x,x)
        n = com.microsoft.SkipLayerNormalization(a,x,g) y = com.microsoft.BiasGelu(n,g) }""",
}

BATCH_OF_ONE = {
    "reduction with no axes": """(float[1,3,4] x) => (float[1,3,4] y) {
        m = ReduceMax<keepdims=0>(x) y = Div(x,m) }""",
    "scalar output": "(float[1,3] x) => (float y) { y = ReduceSum<keepdims=0>(x) }",
    "squeezed and put back": """(float[1,3,4] x) => (float[1,3,3] y) <int64[1] z={0}> {
        s = Squeeze(x) t = Transpose(s) g = MatMul(s,t) p = Softmax<axis=0>(g)
        y = Unsqueeze(p,z) }""",
    "top k of the only row": """(float[1,5,2] x) => (float[2,2] y) <int64 z={0}, int64[1] k={2}> {
        row = Gather(x,z) score = Gather<axis=1>(row,z) v, at = TopK(score,k)
        y = Gather(row,at) }""",
    "if on the batch's size": """(float[1,3] x) => (float[3] y) <int64[1] one={1}, int64[1] z={0}> {
        n = Shape<end=1>(x) is_one = Equal(n,one) y = If(is_one) <
            then_branch = a () => (float[3] o) { o = Squeeze(x,z) },
            else_branch = b () => (float[3] p) { p = ReduceMax<keepdims=0>(x,z) }> }""",
    "if on each row's data": """(float[1,3] x) => (float[1,3] y) <float zero={0}> {
        s = ReduceSum<keepdims=0>(x) c = Less(s,zero) y = If(c) <
            then_branch = a () => (float[1,3] o) { o = Neg(x) },
            else_branch = b () => (float[1,3] p) { p = Relu(x) }> }""",
    "loop that collects a scalar": """(float[1,3] x) => (float[3] y) <int64 n={3}, bool go={1}> {
        y = Loop(n,go) <body = b (int64 i, bool c) => (bool d, float o) {
            d = Identity(c) e = Gather<axis=1>(x,i) o = ReduceSum<keepdims=0>(e) }> }""",
    "identity like the row": """(float[1,2,2] x) => (float[2,2] y) <int64[1] z={0}> {
        s = Squeeze(x,z) e = EyeLike(s) y = Add(s,e) }""",
    "empty cache": """(float[1,2,3] x, float[1,0,3] past) => (float[1,6] y) <int64[2] s={1,6}> {
        c = Concat<axis=1>(past,x) y = Reshape(c,s) }""",
    "clipped to its own mean": """(float[1,3] x) => (float[1,3] y) {
        m = ReduceMean<keepdims=0>(x) y = Clip(x,m) }""",
    "a setting of one element": """(float[1,3] x, float[1] fill) => (float[1,4] y)
        <int64[4] p={0,0,0,1}> { s = Squeeze(fill) y = Pad(x,p,s) }""",
}


def filled(text, frozen):
    for word, times in (("FROZEN", 1), ("TWICE", 2), ("THRICE", 3)):
        text = text.replace(word, str(times * frozen))
    return f"g {text}"


CASES = [
    pytest.param(text, frozen, id=f"{name}, {frozen}")
    for table, batches in ((ANY_BATCH, (1, 2, 3)), (BATCH_OF_ONE, (1,)))
    for name, text in table.items()
    for frozen in batches
]


def save(folder, text, opset=18):
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "local" : 1, "com.microsoft" : 1]>\n'
    onnx.save(onnx.parser.parse_model(header + text), folder / "model.onnx")
    return folder / "model.onnx"


@pytest.mark.parametrize(("text", "frozen"), CASES)
def test_each_row_is_what_the_original_computes(tmp_path, text, frozen):
    original, output = save(tmp_path, filled(text, frozen)), tmp_path / "out.onnx"
    dims64.reshape(original, output, batch=True, verify=False)
    onnx.checker.check_model(output, full_check=True)
    assert None not in assert_same_rows(original, output, frozen, L=5)
    assert dims64.reshape(original, output, batch=True).verified


NOT_IN_TENSORRT = ("com.microsoft", "Sequence", "MaxUnpool", "CenterCropPad", "Loss", "RoiAlign")


@pytest.mark.slow
@pytest.mark.parametrize(("text", "frozen"), CASES)
def test_the_result_builds_wherever_the_original_does(tmp_path, text, frozen):
    original, output = save(tmp_path, filled(text, frozen)), tmp_path / "out.onnx"
    specs = dims64.reshape(original, output, batch=True, verify=False).inputs

    def builds(path, batch):
        sizes, builder = {"batch": batch, "L": 5}, Builder(path.read_bytes())
        shapes = {spec.name: [sizes.get(n, n) for n in spec.shape] for spec in specs}
        return builder.parsed and builder.accepts(shapes)

    is_supported = not any(operator in text for operator in NOT_IN_TENSORRT)
    assert builds(output, 5) or not (is_supported or builds(original, frozen))


@pytest.mark.parametrize("opset", [7, 9, 10, 11])
@pytest.mark.parametrize("frozen", [1, 2])
def test_old_opsets_keep_their_attributes(reshaped, opset, frozen):
    cut = "Slice<starts=[0,1],ends=[FROZEN,3]>(u)" if opset < 10 else "Slice(u,from,to)"
    text = f"""(float[FROZEN,1,4] x) => (float[FROZEN,4] y)
        <int64[2] from={{0,1}}, int64[2] to={{FROZEN,3}}, float[1,2] q={{1,2}},
         int64[2] r={{FROZEN,1}}> {{
        u = Squeeze<axes=[1]>(x) c = {cut} t = Tile(q,r) y = Concat<axis=1>(c,t) }}"""
    assert assert_same_rows(*reshaped(filled(text, frozen), opset), frozen) == [0]


MIXING = {
    "softmax": "y = Softmax<axis=0>(x)",
    "mean of all": "m = ReduceMean(x) y = Sub(x,m)",
    "every pair": "t = Transpose(x) y = MatMul(x,t)",
    "own transpose": "t = Transpose(x) y = Add(x,t)",
    "a constant for each row": "c = Constant<value=float[2,1]{1,2}>() y = Add(x,c)",
    "rows exchanged": "i = Constant<value_ints=[1,0]>() y = Gather(x,i)",
    "first row": "i = Constant<value_ints=[0]>() y = Gather(x,i)",
    "any row": "i = ArgMax<axis=1,keepdims=0>(x) y = Gather(x,i)",
    "row numbers": "i = ArgMax<axis=1>(x) r = Constant<value=int64[2,1]{0,2}>() s = Add(i,r) "
    "y = Cast<to=1>(s)",
    "the row before": "i = ArgMax<axis=1,keepdims=0>(x) r = Constant<value_ints=[-2,0]>() "
    "s = Add(i,r) n = Constant<value_ints=[4]>() f = Reshape(x,n) y = Gather(f,s)",
    "values handed out in turn": """r = Relu(x) n = NonZero(r) at = Transpose(n)
        c = Shape<end=1>(at)
        z = Constant<value_ints=[0]>() m = Constant<value_ints=[-1]>() f = Reshape(x,m)
        u = Slice(f,z,c) y = ScatterND(x,at,u)""",
    "channels from all rows": """z = Constant<value_ints=[0]>() u = Unsqueeze(x,z)
        w = Constant<value=float[2,2,1]{1,1,1,1}>() y = Conv(u,w)""",
    "a row chosen from here on": """i = ArgMax<axis=1,keepdims=0>(x)
        r = Constant<value_ints=[0,1]>() s = Sub(r,i) y = Gather(x,s)""",
    "selection": "n = NonZero(x) y = Cast<to=1>(n)",
    "unknown operator": "y = Mystery(x)",
}


@pytest.mark.parametrize("body", MIXING.values(), ids=MIXING)
def test_rows_that_mix_are_refused_and_nothing_is_written(reshaped, tmp_path, body):
    with pytest.raises(ReshapeError) as caught:
        reshaped(f"g (float[2,2] x) => (float[] y) {{ {body} }}")
    assert caught.value.nodes
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]


MIXING_AT_ANY_BATCH = {
    **{name: MIXING[name] for name in ("softmax", "every pair", "own transpose", "mean of all")},
    "less the first row": "i = Constant<value_int=0>() r = Gather(x,i) y = Sub(x,r)",
    "less the first slice": """a = Constant<value_ints=[0]>() b = Constant<value_ints=[1]>()
        r = Slice(x,a,b) y = Sub(x,r)""",
    "softmax of all": "s = Constant<value_ints=[-1]>() f = Reshape(x,s) y = Softmax(f)",
    "divided by the batch": "n = Shape<end=1>(x) f = Cast<to=1>(n) y = Div(x,f)",
    "row numbers": """z = Constant<value_int=0>() o = Constant<value_int=1>() n = Size(x)
        r = Range(z,n,o) f = Cast<to=1>(r) s = Shape(x) t = Reshape(f,s) y = Add(x,t)""",
}


@pytest.mark.parametrize("name", MIXING_AT_ANY_BATCH)
def test_a_dynamic_model_that_mixes_rows_is_not_made_into_another(reshaped, name):
    shape = "N,1" if name == "own transpose" else "N,2"
    with pytest.raises(ReshapeError):
        reshaped(f"g (float[{shape}] x) => (float[] y) {{ {MIXING_AT_ANY_BATCH[name]} }}")


@pytest.mark.parametrize("declared", ["N,6,2", "2,6,2"])
def test_the_outputs_tell_the_batch_where_a_minus_one_hides_it(reshaped, declared):
    text = f"""g (float[N,3,4] x) => (float[{declared}] y) <int64[3] s={{2,-1,2}}> {{
        r = Reshape(x,s) y = Softmax<axis=1>(r) }}"""
    original, output = reshaped(text)
    assert str(dims64.analyze(output).outputs["y"]) == "[N, 6, 2]"
    assert assert_same_rows(original, output, 2, batch="N") == [0]


@pytest.mark.parametrize("frozen", [1, 2])
@pytest.mark.parametrize("name", ["slice of the whole batch", "resize", "class token", "heads"])
def test_a_batch_that_is_only_declared_dynamic(reshaped, name, frozen):
    text = ANY_BATCH[name].replace("float[FROZEN", "float[N")
    assert assert_same_rows(*reshaped(filled(text, frozen)), frozen, batch="N") == [0]


def test_the_graph_tells_which_fixed_inputs_have_the_batch(reshaped):
    text = """g (float[N,3] x, float[1] t, float[4,3] z) => (float[4,3] y) <int64[2] s={4,3}> {
        r = Reshape(x,s) a = Mul(r,t) y = Add(a,z) }"""
    shapes = dims64.analyze(reshaped(text)[1]).inputs
    assert list(map(str, shapes.values())) == ["[N, 3]", "[1]", "[N, 3]"]


@pytest.mark.parametrize("frozen", [1, 2])
def test_each_row_draws_its_own_noise(reshaped, frozen):
    text = """(float[FROZEN,8] x) => (float[FROZEN,8] y) {
        n = RandomUniform<shape=[FROZEN,8],low=2.0,high=3.0>() y = Add(x,n) }"""
    (y,) = session(reshaped(filled(text, frozen))[1]).run(None, {"x": np.zeros((5, 8), "f")})
    assert len(np.unique(y, axis=0)) == 5
    assert 2 <= y.min() < y.max() <= 3


@pytest.mark.parametrize(
    ("opset", "inputs", "body"),
    [
        (
            24,
            "float[FROZEN,4,2] x, float[FROZEN,1,2] u, int64[FROZEN] at",
            "y = TensorScatter(x,u,at)",
        ),
        (21, "int8[FROZEN,4] x, float[FROZEN,2] s", "y = DequantizeLinear<block_size=2>(x,s)"),
        (27, "float[FROZEN,3,8] x, float[3,1,3] w", "y, past = CausalConvWithState(x,w)"),
        (
            27,
            "float[FROZEN,3,8] x",
            'y, s = LinearAttention<q_num_heads=2,kv_num_heads=2,update_rule="linear">(x,x,x)',
        ),
        (
            18,
            "int64[FROZEN,3] at, uint8[5,16] w, float[5,2] s",
            "y = com.microsoft.GatherBlockQuantized<block_size=16,bits=4>(w,at,s)",
        ),
        (
            18,
            "float[FROZEN,3,8] x, float[4,8,8] w",
            """s = Constant<value_ints=[THRICE,8]>() f = Reshape(x,s)
            g = Constant<value_ints=[0,1,2,3]>() p = Gather<axis=1>(f,g)
            y = com.microsoft.MoE<k=2,activation_type="relu">(x,p,w,,w)""",
        ),
    ],
)
@pytest.mark.parametrize("frozen", [1, 2])
def test_operators_of_later_opsets_and_of_onnx_runtime(tmp_path, opset, inputs, body, frozen):
    text = filled(f"({inputs}) => (float[] y) {{ {body} }}", frozen)
    original, output = save(tmp_path, text, opset), tmp_path / "out.onnx"
    dims64.reshape(original, output, batch=True, verify=False)
    assert assert_same_rows(original, output, frozen) == [0]


def test_every_blocking_node_is_listed(reshaped):
    text = """g (float[2,3] x) => (float[2,3] y, int64[] z) <int64 zero={0}> {
        [first] a = Softmax<axis=0>(x) b = Relu(a) [second] y = CumSum(b,zero)
        [third] n = NonZero(x) z = Neg(n) }"""
    with pytest.raises(ReshapeError) as caught:
        reshaped(text)
    assert caught.value.nodes == ("first", "second", "third")


@pytest.mark.parametrize(
    "other",
    ["p = Gather(x,i)", "p = Concat<axis=1>(x,x)", "d = Div(i,i) f = Cast<to=1>(d) p = Add(x,f)"],
)
def test_a_branch_that_cannot_be_run_for_all_rows_is_refused(reshaped, other):
    """The test may keep an index in range or a divisor off 0, and a batch has one shape."""
    text = f"""g (float[1,3] x, int64[1] i) => (float[1,?] y) <float zero={{0}}> {{
        s = ReduceSum<keepdims=0>(x) c = Less(s,zero) [choice] y = If(c) <
            then_branch = a () => (float[1,3] o) {{ o = Neg(x) }},
            else_branch = b () => (float[1,?] p) {{ {other} }}> }}"""
    with pytest.raises(ReshapeError) as caught:
        reshaped(text)
    assert caught.value.nodes == ("choice",)


@pytest.mark.parametrize(("other", "is_alike"), [(2e-7, True), (1e-3, False)])
def test_rows_of_a_folded_constant_may_differ_by_rounding_only(reshaped, other, is_alike):
    text = f"""g (float[2,3] x) => (float[2,3] y)
        <float[2,3] c={{-1e9,-1e9,0,-1e9,-1e9,{other}}}> {{ y = Add(x,c) }}"""
    if is_alike:
        assert assert_same_rows(*reshaped(text), 2) == [0]
    else:
        with pytest.raises(ReshapeError, match="differs from row to row"):
            reshaped(text)


def test_a_baked_constant_keeps_one_row(reshaped):
    text = """g (float[3,1,2] x) => (float[3,2,2] y) <float[3,1,2] token={1,2,1,2,1,2}> {
        y = Concat<axis=1>(token,x) }"""
    original, output = reshaped(text)
    floats = [each.dims for each in onnx.load(output).graph.initializer if each.data_type == 1]
    assert floats == [[1, 1, 2]]
    assert assert_same_rows(original, output, 3) == [0]


def test_the_batch_may_be_named_on_another_axis(reshaped):
    text = """g (float[5,1,4] x, float[5,4] table) => (float[1,20] y) <int64[2] s={1,20},
        int64[1] one={1}> { t = Unsqueeze(table,one) a = Add(x,t) y = Reshape(a,s) }"""
    original, output = reshaped(text, axes={"x[1]": "batch"})
    assert str(dims64.analyze(output).outputs["y"]) == "[batch, 20]"
    assert assert_same_rows(original, output, 1) == [0]


@pytest.mark.parametrize("frozen", [1, 2])
def test_check_has_no_doubts_about_rebuilt_coordinates(reshaped, frozen):
    places = ",".join(f"{row},{column}" for row in range(frozen) for column in (5, 1))
    text = f"""(float[FROZEN,6] x) => (float[FROZEN,2] y) <int64[FROZEN,2,2] at={{{places}}}> {{
        y = GatherND(x,at) }}"""
    original, output = reshaped(filled(text, frozen))
    assert assert_same_rows(original, output, frozen) == [0]
    assert dims64.check(output, {"batch": (1, 2, 8)}).warnings == ()
