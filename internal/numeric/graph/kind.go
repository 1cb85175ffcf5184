package graph

// kind is a node's operation. Its number means nothing: what the planner and the
// binder need to know of it is its class.
type kind uint8

const (
	opConst kind = iota // values, or a strided simd.Matrix in attr
	opInput             // columns of z from offset

	opAdd
	opSub
	opMul
	opDiv
	opMax
	opLess
	opMulAdd
	opSqrt
	opExp
	opLog
	opLog1p
	opApply // attr is a *function

	// These are lowered to the kinds above before they run.
	opDetach
	opLogistic
	opSoftplus
	opLogAddExp
	opBernoulli

	opSlice   // a view from offset
	opGather  // index
	opConcat  // index holds where each argument starts
	opScatter // attr is a []piece, one for each argument
	opReduce  // the sum of one argument, or of the product of two
	opCumSum
	opCumSumBack
	opLogSumExp

	opMatMul  // attr is a dataProduct
	opProduct // attr is a laneProduct
	opPairDot // attr is a simd.Pairs
	opPairAdjoint
	opCholesky // attr is the order
	opCholeskyAdjoint
	opSolve // attr is a triangularSystem

	opCustom // attr is a *Custom
	opCustomAdjoint
	opBatch // attr is a Batch

	opDifferentiated // attr is a *differentiated
	opLoop           // attr is a *loop

	opRowData
	opRowGather
	opRowMatMul
	opRowPairDot

	opSinkSum
	opSinkLogs
	opSinkGather
	opSinkMatMul
	opSinkPairLeft
	opSinkPairRight

	opFusedBernoulli
	opFusedResiduals
	opFusedLogAddExp
)

// class is a set of kinds that are planned and bound alike.
type class uint8

const (
	classLeaf        class = iota + 1 // has no arguments
	classElementwise                  // element i depends on element i of each argument
	classStructure                    // moves or adds up elements
	classLinear                       // linear algebra
	classCustom                       // calls a function from outside the package
	classLoop                         // finds its derivatives along with its value

	// The rest stand only in the body of a loop.
	classLoad  // loads a tile of rows from the node in attr
	classSink  // adds a tile's share to the loop's output, at offset
	classFused // a sink that also leaves a derivative in its own tile
)

var classes = func() (table [1 << 8]class) {
	for c, kinds := range map[class][]kind{
		classLeaf: {opConst, opInput},
		classElementwise: {
			opAdd, opSub, opMul, opDiv, opMax, opLess, opMulAdd, opSqrt, opExp, opLog, opLog1p, opApply,
			opDetach, opLogistic, opSoftplus, opLogAddExp, opBernoulli,
		},
		classStructure: {opSlice, opGather, opConcat, opScatter, opReduce, opCumSum, opCumSumBack, opLogSumExp},
		classLinear:    {opMatMul, opProduct, opPairDot, opPairAdjoint, opCholesky, opCholeskyAdjoint, opSolve},
		classCustom:    {opCustom, opCustomAdjoint, opBatch},
		classLoop:      {opDifferentiated, opLoop},
		classLoad:      {opRowData, opRowGather, opRowMatMul, opRowPairDot},
		classSink:      {opSinkSum, opSinkLogs, opSinkGather, opSinkMatMul, opSinkPairLeft, opSinkPairRight},
		classFused:     {opFusedBernoulli, opFusedResiduals, opFusedLogAddExp},
	} {
		for _, k := range kinds {
			table[k] = c
		}
	}
	return table
}()

func (k kind) class() class { return classes[k] }

func (k kind) elementwise() bool { return k.class() == classElementwise }
