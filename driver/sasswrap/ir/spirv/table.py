"""SPIR-V's grammar, written by tools/spirv_table.py. `grammar.py` explains the notation."""

# From the SPIRV-Headers grammar 1.6, revision 4. Copyright 2014-2024 The Khronos Group Inc. MIT licence.

INSTRUCTIONS = """
0:Nop: 1:Undef:t,r 2:SourceContinued:s 3:Source:SourceLanguage,l,i?,s? 4:SourceExtension:s 5:Name:i,s 6:MemberName:i,l,s
7:String:r,s 8:Line:i,l,l 10:Extension:s 11:ExtInstImport:r,s 12:ExtInst:t,r,i,e,i*
14:MemoryModel:AddressingModel,MemoryModel 15:EntryPoint:ExecutionModel,i,s,i* 16:ExecutionMode:i,ExecutionMode
17:Capability:Capability 19:TypeVoid:r 20:TypeBool:r 21:TypeInt:r,l,l 22:TypeFloat:r,l,FPEncoding? 23:TypeVector:r,i,l
24:TypeMatrix:r,i,l 25:TypeImage:r,i,Dim,l,l,l,l,ImageFormat,AccessQualifier? 26:TypeSampler:r 27:TypeSampledImage:r,i
28:TypeArray:r,i,i 29:TypeRuntimeArray:r,i 30:TypeStruct:r,i* 31:TypeOpaque:r,s 32:TypePointer:r,StorageClass,i
33:TypeFunction:r,i,i* 34:TypeEvent:r 35:TypeDeviceEvent:r 36:TypeReserveId:r 37:TypeQueue:r
38:TypePipe:r,AccessQualifier 39:TypeForwardPointer:i,StorageClass 41:ConstantTrue:t,r 42:ConstantFalse:t,r
43:Constant:t,r,n 44:ConstantComposite:t,r,i* 45:ConstantSampler:t,r,SamplerAddressingMode,l,SamplerFilterMode
46:ConstantNull:t,r 48:SpecConstantTrue:t,r 49:SpecConstantFalse:t,r 50:SpecConstant:t,r,n
51:SpecConstantComposite:t,r,i* 52:SpecConstantOp:t,r,o 54:Function:t,r,FunctionControl,i 55:FunctionParameter:t,r
56:FunctionEnd: 57:FunctionCall:t,r,i,i* 59:Variable:t,r,StorageClass,i? 60:ImageTexelPointer:t,r,i,i,i
61:Load:t,r,i,MemoryAccess? 62:Store:i,i,MemoryAccess? 63:CopyMemory:i,i,MemoryAccess?,MemoryAccess?
64:CopyMemorySized:i,i,i,MemoryAccess?,MemoryAccess? 65:AccessChain:t,r,i,i* 66:InBoundsAccessChain:t,r,i,i*
67:PtrAccessChain:t,r,i,i,i* 68:ArrayLength:t,r,i,l 69:GenericPtrMemSemantics:t,r,i 70:InBoundsPtrAccessChain:t,r,i,i,i*
71:Decorate:i,Decoration 72:MemberDecorate:i,l,Decoration 73:DecorationGroup:r 74:GroupDecorate:i,i*
75:GroupMemberDecorate:i,i+l* 77:VectorExtractDynamic:t,r,i,i 78:VectorInsertDynamic:t,r,i,i,i
79:VectorShuffle:t,r,i,i,l* 80:CompositeConstruct:t,r,i* 81:CompositeExtract:t,r,i,l* 82:CompositeInsert:t,r,i,i,l*
83:CopyObject:t,r,i 84:Transpose:t,r,i 86:SampledImage:t,r,i,i 87:ImageSampleImplicitLod:t,r,i,i,ImageOperands?
88:ImageSampleExplicitLod:t,r,i,i,ImageOperands 89:ImageSampleDrefImplicitLod:t,r,i,i,i,ImageOperands?
90:ImageSampleDrefExplicitLod:t,r,i,i,i,ImageOperands 91:ImageSampleProjImplicitLod:t,r,i,i,ImageOperands?
92:ImageSampleProjExplicitLod:t,r,i,i,ImageOperands 93:ImageSampleProjDrefImplicitLod:t,r,i,i,i,ImageOperands?
94:ImageSampleProjDrefExplicitLod:t,r,i,i,i,ImageOperands 95:ImageFetch:t,r,i,i,ImageOperands?
96:ImageGather:t,r,i,i,i,ImageOperands? 97:ImageDrefGather:t,r,i,i,i,ImageOperands? 98:ImageRead:t,r,i,i,ImageOperands?
99:ImageWrite:i,i,i,ImageOperands? 100:Image:t,r,i 101:ImageQueryFormat:t,r,i 102:ImageQueryOrder:t,r,i
103:ImageQuerySizeLod:t,r,i,i 104:ImageQuerySize:t,r,i 105:ImageQueryLod:t,r,i,i 106:ImageQueryLevels:t,r,i
107:ImageQuerySamples:t,r,i 109:ConvertFToU:t,r,i 110:ConvertFToS:t,r,i 111:ConvertSToF:t,r,i 112:ConvertUToF:t,r,i
113:UConvert:t,r,i 114:SConvert:t,r,i 115:FConvert:t,r,i 116:QuantizeToF16:t,r,i 117:ConvertPtrToU:t,r,i
118:SatConvertSToU:t,r,i 119:SatConvertUToS:t,r,i 120:ConvertUToPtr:t,r,i 121:PtrCastToGeneric:t,r,i
122:GenericCastToPtr:t,r,i 123:GenericCastToPtrExplicit:t,r,i,StorageClass 124:Bitcast:t,r,i 126:SNegate:t,r,i
127:FNegate:t,r,i 128:IAdd:t,r,i,i 129:FAdd:t,r,i,i 130:ISub:t,r,i,i 131:FSub:t,r,i,i 132:IMul:t,r,i,i 133:FMul:t,r,i,i
134:UDiv:t,r,i,i 135:SDiv:t,r,i,i 136:FDiv:t,r,i,i 137:UMod:t,r,i,i 138:SRem:t,r,i,i 139:SMod:t,r,i,i 140:FRem:t,r,i,i
141:FMod:t,r,i,i 142:VectorTimesScalar:t,r,i,i 143:MatrixTimesScalar:t,r,i,i 144:VectorTimesMatrix:t,r,i,i
145:MatrixTimesVector:t,r,i,i 146:MatrixTimesMatrix:t,r,i,i 147:OuterProduct:t,r,i,i 148:Dot:t,r,i,i
149:IAddCarry:t,r,i,i 150:ISubBorrow:t,r,i,i 151:UMulExtended:t,r,i,i 152:SMulExtended:t,r,i,i 154:Any:t,r,i
155:All:t,r,i 156:IsNan:t,r,i 157:IsInf:t,r,i 158:IsFinite:t,r,i 159:IsNormal:t,r,i 160:SignBitSet:t,r,i
161:LessOrGreater:t,r,i,i 162:Ordered:t,r,i,i 163:Unordered:t,r,i,i 164:LogicalEqual:t,r,i,i 165:LogicalNotEqual:t,r,i,i
166:LogicalOr:t,r,i,i 167:LogicalAnd:t,r,i,i 168:LogicalNot:t,r,i 169:Select:t,r,i,i,i 170:IEqual:t,r,i,i
171:INotEqual:t,r,i,i 172:UGreaterThan:t,r,i,i 173:SGreaterThan:t,r,i,i 174:UGreaterThanEqual:t,r,i,i
175:SGreaterThanEqual:t,r,i,i 176:ULessThan:t,r,i,i 177:SLessThan:t,r,i,i 178:ULessThanEqual:t,r,i,i
179:SLessThanEqual:t,r,i,i 180:FOrdEqual:t,r,i,i 181:FUnordEqual:t,r,i,i 182:FOrdNotEqual:t,r,i,i
183:FUnordNotEqual:t,r,i,i 184:FOrdLessThan:t,r,i,i 185:FUnordLessThan:t,r,i,i 186:FOrdGreaterThan:t,r,i,i
187:FUnordGreaterThan:t,r,i,i 188:FOrdLessThanEqual:t,r,i,i 189:FUnordLessThanEqual:t,r,i,i
190:FOrdGreaterThanEqual:t,r,i,i 191:FUnordGreaterThanEqual:t,r,i,i 194:ShiftRightLogical:t,r,i,i
195:ShiftRightArithmetic:t,r,i,i 196:ShiftLeftLogical:t,r,i,i 197:BitwiseOr:t,r,i,i 198:BitwiseXor:t,r,i,i
199:BitwiseAnd:t,r,i,i 200:Not:t,r,i 201:BitFieldInsert:t,r,i,i,i,i 202:BitFieldSExtract:t,r,i,i,i
203:BitFieldUExtract:t,r,i,i,i 204:BitReverse:t,r,i 205:BitCount:t,r,i 207:DPdx:t,r,i 208:DPdy:t,r,i 209:Fwidth:t,r,i
210:DPdxFine:t,r,i 211:DPdyFine:t,r,i 212:FwidthFine:t,r,i 213:DPdxCoarse:t,r,i 214:DPdyCoarse:t,r,i
215:FwidthCoarse:t,r,i 218:EmitVertex: 219:EndPrimitive: 220:EmitStreamVertex:i 221:EndStreamPrimitive:i
224:ControlBarrier:i,i,i 225:MemoryBarrier:i,i 227:AtomicLoad:t,r,i,i,i 228:AtomicStore:i,i,i,i
229:AtomicExchange:t,r,i,i,i,i 230:AtomicCompareExchange:t,r,i,i,i,i,i,i 231:AtomicCompareExchangeWeak:t,r,i,i,i,i,i,i
232:AtomicIIncrement:t,r,i,i,i 233:AtomicIDecrement:t,r,i,i,i 234:AtomicIAdd:t,r,i,i,i,i 235:AtomicISub:t,r,i,i,i,i
236:AtomicSMin:t,r,i,i,i,i 237:AtomicUMin:t,r,i,i,i,i 238:AtomicSMax:t,r,i,i,i,i 239:AtomicUMax:t,r,i,i,i,i
240:AtomicAnd:t,r,i,i,i,i 241:AtomicOr:t,r,i,i,i,i 242:AtomicXor:t,r,i,i,i,i 245:Phi:t,r,i+i*
246:LoopMerge:i,i,LoopControl 247:SelectionMerge:i,SelectionControl 248:Label:r 249:Branch:i
250:BranchConditional:i,i,i,l* 251:Switch:i,i,n+i* 252:Kill: 253:Return: 254:ReturnValue:i 255:Unreachable:
256:LifetimeStart:i,l 257:LifetimeStop:i,l 259:GroupAsyncCopy:t,r,i,i,i,i,i,i 260:GroupWaitEvents:i,i,i
261:GroupAll:t,r,i,i 262:GroupAny:t,r,i,i 263:GroupBroadcast:t,r,i,i,i 264:GroupIAdd:t,r,i,GroupOperation,i
265:GroupFAdd:t,r,i,GroupOperation,i 266:GroupFMin:t,r,i,GroupOperation,i 267:GroupUMin:t,r,i,GroupOperation,i
268:GroupSMin:t,r,i,GroupOperation,i 269:GroupFMax:t,r,i,GroupOperation,i 270:GroupUMax:t,r,i,GroupOperation,i
271:GroupSMax:t,r,i,GroupOperation,i 274:ReadPipe:t,r,i,i,i,i 275:WritePipe:t,r,i,i,i,i
276:ReservedReadPipe:t,r,i,i,i,i,i,i 277:ReservedWritePipe:t,r,i,i,i,i,i,i 278:ReserveReadPipePackets:t,r,i,i,i,i
279:ReserveWritePipePackets:t,r,i,i,i,i 280:CommitReadPipe:i,i,i,i 281:CommitWritePipe:i,i,i,i
282:IsValidReserveId:t,r,i 283:GetNumPipePackets:t,r,i,i,i 284:GetMaxPipePackets:t,r,i,i,i
285:GroupReserveReadPipePackets:t,r,i,i,i,i,i 286:GroupReserveWritePipePackets:t,r,i,i,i,i,i
287:GroupCommitReadPipe:i,i,i,i,i 288:GroupCommitWritePipe:i,i,i,i,i 291:EnqueueMarker:t,r,i,i,i,i
292:EnqueueKernel:t,r,i,i,i,i,i,i,i,i,i,i,i* 293:GetKernelNDrangeSubGroupCount:t,r,i,i,i,i,i
294:GetKernelNDrangeMaxSubGroupSize:t,r,i,i,i,i,i 295:GetKernelWorkGroupSize:t,r,i,i,i,i
296:GetKernelPreferredWorkGroupSizeMultiple:t,r,i,i,i,i 297:RetainEvent:i 298:ReleaseEvent:i 299:CreateUserEvent:t,r
300:IsValidEvent:t,r,i 301:SetUserEventStatus:i,i 302:CaptureEventProfilingInfo:i,i,i 303:GetDefaultQueue:t,r
304:BuildNDRange:t,r,i,i,i 305:ImageSparseSampleImplicitLod:t,r,i,i,ImageOperands?
306:ImageSparseSampleExplicitLod:t,r,i,i,ImageOperands 307:ImageSparseSampleDrefImplicitLod:t,r,i,i,i,ImageOperands?
308:ImageSparseSampleDrefExplicitLod:t,r,i,i,i,ImageOperands 309:ImageSparseSampleProjImplicitLod:t,r,i,i,ImageOperands?
310:ImageSparseSampleProjExplicitLod:t,r,i,i,ImageOperands
311:ImageSparseSampleProjDrefImplicitLod:t,r,i,i,i,ImageOperands?
312:ImageSparseSampleProjDrefExplicitLod:t,r,i,i,i,ImageOperands 313:ImageSparseFetch:t,r,i,i,ImageOperands?
314:ImageSparseGather:t,r,i,i,i,ImageOperands? 315:ImageSparseDrefGather:t,r,i,i,i,ImageOperands?
316:ImageSparseTexelsResident:t,r,i 317:NoLine: 318:AtomicFlagTestAndSet:t,r,i,i,i 319:AtomicFlagClear:i,i,i
320:ImageSparseRead:t,r,i,i,ImageOperands? 321:SizeOf:t,r,i 322:TypePipeStorage:r 323:ConstantPipeStorage:t,r,l,l,l
324:CreatePipeFromPipeStorage:t,r,i 325:GetKernelLocalSizeForSubgroupCount:t,r,i,i,i,i,i
326:GetKernelMaxNumSubgroups:t,r,i,i,i,i 327:TypeNamedBarrier:r 328:NamedBarrierInitialize:t,r,i
329:MemoryNamedBarrier:i,i,i 330:ModuleProcessed:s 331:ExecutionModeId:i,ExecutionMode 332:DecorateId:i,Decoration
333:GroupNonUniformElect:t,r,i 334:GroupNonUniformAll:t,r,i,i 335:GroupNonUniformAny:t,r,i,i
336:GroupNonUniformAllEqual:t,r,i,i 337:GroupNonUniformBroadcast:t,r,i,i,i 338:GroupNonUniformBroadcastFirst:t,r,i,i
339:GroupNonUniformBallot:t,r,i,i 340:GroupNonUniformInverseBallot:t,r,i,i 341:GroupNonUniformBallotBitExtract:t,r,i,i,i
342:GroupNonUniformBallotBitCount:t,r,i,GroupOperation,i 343:GroupNonUniformBallotFindLSB:t,r,i,i
344:GroupNonUniformBallotFindMSB:t,r,i,i 345:GroupNonUniformShuffle:t,r,i,i,i 346:GroupNonUniformShuffleXor:t,r,i,i,i
347:GroupNonUniformShuffleUp:t,r,i,i,i 348:GroupNonUniformShuffleDown:t,r,i,i,i
349:GroupNonUniformIAdd:t,r,i,GroupOperation,i,i? 350:GroupNonUniformFAdd:t,r,i,GroupOperation,i,i?
351:GroupNonUniformIMul:t,r,i,GroupOperation,i,i? 352:GroupNonUniformFMul:t,r,i,GroupOperation,i,i?
353:GroupNonUniformSMin:t,r,i,GroupOperation,i,i? 354:GroupNonUniformUMin:t,r,i,GroupOperation,i,i?
355:GroupNonUniformFMin:t,r,i,GroupOperation,i,i? 356:GroupNonUniformSMax:t,r,i,GroupOperation,i,i?
357:GroupNonUniformUMax:t,r,i,GroupOperation,i,i? 358:GroupNonUniformFMax:t,r,i,GroupOperation,i,i?
359:GroupNonUniformBitwiseAnd:t,r,i,GroupOperation,i,i? 360:GroupNonUniformBitwiseOr:t,r,i,GroupOperation,i,i?
361:GroupNonUniformBitwiseXor:t,r,i,GroupOperation,i,i? 362:GroupNonUniformLogicalAnd:t,r,i,GroupOperation,i,i?
363:GroupNonUniformLogicalOr:t,r,i,GroupOperation,i,i? 364:GroupNonUniformLogicalXor:t,r,i,GroupOperation,i,i?
365:GroupNonUniformQuadBroadcast:t,r,i,i,i 366:GroupNonUniformQuadSwap:t,r,i,i,i 400:CopyLogical:t,r,i
401:PtrEqual:t,r,i,i 402:PtrNotEqual:t,r,i,i 403:PtrDiff:t,r,i,i 4160:ColorAttachmentReadEXT:t,r,i,i?
4161:DepthAttachmentReadEXT:t,r,i? 4162:StencilAttachmentReadEXT:t,r,i? 4163:TypeTensorARM:r,i,i?,i?
4164:TensorReadARM:t,r,i,i,TensorOperands? 4165:TensorWriteARM:i,i,i,TensorOperands? 4166:TensorQuerySizeARM:t,r,i,i
4181:GraphConstantARM:t,r,l 4182:GraphEntryPointARM:i,s,i* 4183:GraphARM:t,r 4184:GraphInputARM:t,r,i,i*
4185:GraphSetOutputARM:i,i,i* 4186:GraphEndARM: 4190:TypeGraphARM:r,l,i* 4416:TerminateInvocation:
4417:TypeUntypedPointerKHR:r,StorageClass 4418:UntypedVariableKHR:t,r,StorageClass,i?,i?
4419:UntypedAccessChainKHR:t,r,i,i,i* 4420:UntypedInBoundsAccessChainKHR:t,r,i,i,i* 4421:SubgroupBallotKHR:t,r,i
4422:SubgroupFirstInvocationKHR:t,r,i 4423:UntypedPtrAccessChainKHR:t,r,i,i,i,i*
4424:UntypedInBoundsPtrAccessChainKHR:t,r,i,i,i,i* 4425:UntypedArrayLengthKHR:t,r,i,i,l
4426:UntypedPrefetchKHR:i,i,i?,i?,i? 4427:FmaKHR:t,r,i,i,i 4428:SubgroupAllKHR:t,r,i 4429:SubgroupAnyKHR:t,r,i
4430:SubgroupAllEqualKHR:t,r,i 4431:GroupNonUniformRotateKHR:t,r,i,i,i,i? 4432:SubgroupReadInvocationKHR:t,r,i,i
4433:ExtInstWithForwardRefsKHR:t,r,i,e,i* 4434:UntypedGroupAsyncCopyKHR:t,r,i,i,i,i,i,i,i,MemoryAccess?,MemoryAccess?
4445:TraceRayKHR:i,i,i,i,i,i,i,i,i,i,i 4446:ExecuteCallableKHR:i,i 4447:ConvertUToAccelerationStructureKHR:t,r,i
4448:IgnoreIntersectionKHR: 4449:TerminateRayKHR: 4450:SDot:t,r,i,i,PackedVectorFormat?
4451:UDot:t,r,i,i,PackedVectorFormat? 4452:SUDot:t,r,i,i,PackedVectorFormat?
4453:SDotAccSat:t,r,i,i,i,PackedVectorFormat? 4454:UDotAccSat:t,r,i,i,i,PackedVectorFormat?
4455:SUDotAccSat:t,r,i,i,i,PackedVectorFormat? 4456:TypeCooperativeMatrixKHR:r,i,i,i,i,i
4457:CooperativeMatrixLoadKHR:t,r,i,i,i?,MemoryAccess? 4458:CooperativeMatrixStoreKHR:i,i,i,i?,MemoryAccess?
4459:CooperativeMatrixMulAddKHR:t,r,i,i,i,CooperativeMatrixOperands? 4460:CooperativeMatrixLengthKHR:t,r,i
4461:ConstantCompositeReplicateEXT:t,r,i 4462:SpecConstantCompositeReplicateEXT:t,r,i
4463:CompositeConstructReplicateEXT:t,r,i 4472:TypeRayQueryKHR:r 4473:RayQueryInitializeKHR:i,i,i,i,i,i,i,i
4474:RayQueryTerminateKHR:i 4475:RayQueryGenerateIntersectionKHR:i,i 4476:RayQueryConfirmIntersectionKHR:i
4477:RayQueryProceedKHR:t,r,i 4479:RayQueryGetIntersectionTypeKHR:t,r,i,i 4480:ImageSampleWeightedQCOM:t,r,i,i,i
4481:ImageBoxFilterQCOM:t,r,i,i,i 4482:ImageBlockMatchSSDQCOM:t,r,i,i,i,i,i 4483:ImageBlockMatchSADQCOM:t,r,i,i,i,i,i
4497:BitCastArrayQCOM:t,r,i 4500:ImageBlockMatchWindowSSDQCOM:t,r,i,i,i,i,i
4501:ImageBlockMatchWindowSADQCOM:t,r,i,i,i,i,i 4502:ImageBlockMatchGatherSSDQCOM:t,r,i,i,i,i,i
4503:ImageBlockMatchGatherSADQCOM:t,r,i,i,i,i,i 4540:CompositeConstructCoopMatQCOM:t,r,i
4541:CompositeExtractCoopMatQCOM:t,r,i 4542:ExtractSubArrayQCOM:t,r,i,i
5000:GroupIAddNonUniformAMD:t,r,i,GroupOperation,i 5001:GroupFAddNonUniformAMD:t,r,i,GroupOperation,i
5002:GroupFMinNonUniformAMD:t,r,i,GroupOperation,i 5003:GroupUMinNonUniformAMD:t,r,i,GroupOperation,i
5004:GroupSMinNonUniformAMD:t,r,i,GroupOperation,i 5005:GroupFMaxNonUniformAMD:t,r,i,GroupOperation,i
5006:GroupUMaxNonUniformAMD:t,r,i,GroupOperation,i 5007:GroupSMaxNonUniformAMD:t,r,i,GroupOperation,i
5011:FragmentMaskFetchAMD:t,r,i,i 5012:FragmentFetchAMD:t,r,i,i,i 5056:ReadClockKHR:t,r,i
5074:AllocateNodePayloadsAMDX:t,r,i,i,i 5075:EnqueueNodePayloadsAMDX:i 5076:TypeNodePayloadArrayAMDX:r,i
5078:FinishWritingNodePayloadAMDX:t,r,i 5090:NodePayloadArrayLengthAMDX:t,r,i 5101:IsNodePayloadValidAMDX:t,r,i,i
5103:ConstantStringAMDX:r,s 5104:SpecConstantStringAMDX:r,s 5110:GroupNonUniformQuadAllKHR:t,r,i
5111:GroupNonUniformQuadAnyKHR:t,r,i 5115:TypeBufferEXT:r,StorageClass 5119:BufferPointerEXT:t,r,i 5121:AbortKHR:i,i
5126:UntypedImageTexelPointerEXT:t,r,i,i,i,i 5127:MemberDecorateIdEXT:i,l,Decoration 5129:ConstantSizeOfEXT:t,r,i
5147:ConstantDataKHR:t,r,l* 5148:SpecConstantDataKHR:t,r,l* 5158:PoisonKHR:t,r 5159:FreezeKHR:t,r,i
5249:HitObjectRecordHitMotionNV:i,i,i,i,i,i,i,i,i,i,i,i,i,i
5250:HitObjectRecordHitWithIndexMotionNV:i,i,i,i,i,i,i,i,i,i,i,i,i 5251:HitObjectRecordMissMotionNV:i,i,i,i,i,i,i
5252:HitObjectGetWorldToObjectNV:t,r,i 5253:HitObjectGetObjectToWorldNV:t,r,i
5254:HitObjectGetObjectRayDirectionNV:t,r,i 5255:HitObjectGetObjectRayOriginNV:t,r,i
5256:HitObjectTraceRayMotionNV:i,i,i,i,i,i,i,i,i,i,i,i,i 5257:HitObjectGetShaderRecordBufferHandleNV:t,r,i
5258:HitObjectGetShaderBindingTableRecordIndexNV:t,r,i 5259:HitObjectRecordEmptyNV:i
5260:HitObjectTraceRayNV:i,i,i,i,i,i,i,i,i,i,i,i 5261:HitObjectRecordHitNV:i,i,i,i,i,i,i,i,i,i,i,i,i
5262:HitObjectRecordHitWithIndexNV:i,i,i,i,i,i,i,i,i,i,i,i 5263:HitObjectRecordMissNV:i,i,i,i,i,i
5264:HitObjectExecuteShaderNV:i,i 5265:HitObjectGetCurrentTimeNV:t,r,i 5266:HitObjectGetAttributesNV:i,i
5267:HitObjectGetHitKindNV:t,r,i 5268:HitObjectGetPrimitiveIndexNV:t,r,i 5269:HitObjectGetGeometryIndexNV:t,r,i
5270:HitObjectGetInstanceIdNV:t,r,i 5271:HitObjectGetInstanceCustomIndexNV:t,r,i
5272:HitObjectGetWorldRayDirectionNV:t,r,i 5273:HitObjectGetWorldRayOriginNV:t,r,i 5274:HitObjectGetRayTMaxNV:t,r,i
5275:HitObjectGetRayTMinNV:t,r,i 5276:HitObjectIsEmptyNV:t,r,i 5277:HitObjectIsHitNV:t,r,i 5278:HitObjectIsMissNV:t,r,i
5279:ReorderThreadWithHitObjectNV:i,i?,i? 5280:ReorderThreadWithHintNV:i,i 5281:TypeHitObjectNV:r
5283:ImageSampleFootprintNV:t,r,i,i,i,i,ImageOperands? 5288:TypeVectorIdEXT:r,i,i
5289:CooperativeVectorMatrixMulNV:t,r,i,i,i,i,i,i,i,i,i,i?,CooperativeMatrixOperands?
5290:CooperativeVectorOuterProductAccumulateNV:i,i,i,i,i,i,i? 5291:CooperativeVectorReduceSumAccumulateNV:i,i,i
5292:CooperativeVectorMatrixMulAddNV:t,r,i,i,i,i,i,i,i,i,i,i,i,i,i?,CooperativeMatrixOperands?
5293:CooperativeMatrixConvertNV:t,r,i 5294:EmitMeshTasksEXT:i,i,i,i? 5295:SetMeshOutputsEXT:i,i
5296:GroupNonUniformPartitionEXT:t,r,i 5299:WritePackedPrimitiveIndices4x8NV:i,i
5300:FetchMicroTriangleVertexPositionNV:t,r,i,i,i,i,i 5301:FetchMicroTriangleVertexBarycentricNV:t,r,i,i,i,i,i
5302:CooperativeVectorLoadNV:t,r,i,i,MemoryAccess? 5303:CooperativeVectorStoreNV:i,i,i,MemoryAccess?
5304:HitObjectRecordFromQueryEXT:i,i,i,i 5305:HitObjectRecordMissEXT:i,i,i,i,i,i,i
5306:HitObjectRecordMissMotionEXT:i,i,i,i,i,i,i,i 5307:HitObjectGetIntersectionTriangleVertexPositionsEXT:t,r,i
5308:HitObjectGetRayFlagsEXT:t,r,i 5309:HitObjectSetShaderBindingTableRecordIndexEXT:i,i
5310:HitObjectReorderExecuteShaderEXT:i,i,i?,i? 5311:HitObjectTraceReorderExecuteEXT:i,i,i,i,i,i,i,i,i,i,i,i,i?,i?
5312:HitObjectTraceMotionReorderExecuteEXT:i,i,i,i,i,i,i,i,i,i,i,i,i,i?,i? 5313:TypeHitObjectEXT:r
5314:ReorderThreadWithHintEXT:i,i 5315:ReorderThreadWithHitObjectEXT:i,i?,i?
5316:HitObjectTraceRayEXT:i,i,i,i,i,i,i,i,i,i,i,i 5317:HitObjectTraceRayMotionEXT:i,i,i,i,i,i,i,i,i,i,i,i,i
5318:HitObjectRecordEmptyEXT:i 5319:HitObjectExecuteShaderEXT:i,i 5320:HitObjectGetCurrentTimeEXT:t,r,i
5321:HitObjectGetAttributesEXT:i,i 5322:HitObjectGetHitKindEXT:t,r,i 5323:HitObjectGetPrimitiveIndexEXT:t,r,i
5324:HitObjectGetGeometryIndexEXT:t,r,i 5325:HitObjectGetInstanceIdEXT:t,r,i
5326:HitObjectGetInstanceCustomIndexEXT:t,r,i 5327:HitObjectGetObjectRayOriginEXT:t,r,i
5328:HitObjectGetObjectRayDirectionEXT:t,r,i 5329:HitObjectGetWorldRayDirectionEXT:t,r,i
5330:HitObjectGetWorldRayOriginEXT:t,r,i 5331:HitObjectGetObjectToWorldEXT:t,r,i 5332:HitObjectGetWorldToObjectEXT:t,r,i
5333:HitObjectGetRayTMaxEXT:t,r,i 5334:ReportIntersectionKHR:t,r,i,i 5335:IgnoreIntersectionNV: 5336:TerminateRayNV:
5337:TraceNV:i,i,i,i,i,i,i,i,i,i,i 5338:TraceMotionNV:i,i,i,i,i,i,i,i,i,i,i,i
5339:TraceRayMotionNV:i,i,i,i,i,i,i,i,i,i,i,i 5340:RayQueryGetIntersectionTriangleVertexPositionsKHR:t,r,i,i
5341:TypeAccelerationStructureKHR:r 5344:ExecuteCallableNV:i,i 5345:RayQueryGetIntersectionClusterIdNV:t,r,i,i
5346:HitObjectGetClusterIdNV:t,r,i 5347:HitObjectGetRayTMinEXT:t,r,i
5348:HitObjectGetShaderBindingTableRecordIndexEXT:t,r,i 5349:HitObjectGetShaderRecordBufferHandleEXT:t,r,i
5350:HitObjectIsEmptyEXT:t,r,i 5351:HitObjectIsHitEXT:t,r,i 5352:HitObjectIsMissEXT:t,r,i
5358:TypeCooperativeMatrixNV:r,i,i,i,i 5359:CooperativeMatrixLoadNV:t,r,i,i,i,MemoryAccess?
5360:CooperativeMatrixStoreNV:i,i,i,i,MemoryAccess? 5361:CooperativeMatrixMulAddNV:t,r,i,i,i
5362:CooperativeMatrixLengthNV:t,r,i 5364:BeginInvocationInterlockEXT: 5365:EndInvocationInterlockEXT:
5366:CooperativeMatrixReduceNV:t,r,i,CooperativeMatrixReduce,i
5367:CooperativeMatrixLoadTensorNV:t,r,i,i,i,MemoryAccess,TensorAddressingOperands
5368:CooperativeMatrixStoreTensorNV:i,i,i,MemoryAccess,TensorAddressingOperands
5369:CooperativeMatrixPerElementOpNV:t,r,i,i,i* 5370:TypeTensorLayoutNV:r,i,i 5371:TypeTensorViewNV:r,i,i,i*
5372:CreateTensorLayoutNV:t,r 5373:TensorLayoutSetDimensionNV:t,r,i,i* 5374:TensorLayoutSetStrideNV:t,r,i,i*
5375:TensorLayoutSliceNV:t,r,i,i* 5376:TensorLayoutSetClampValueNV:t,r,i,i 5377:CreateTensorViewNV:t,r
5378:TensorViewSetDimensionNV:t,r,i,i* 5379:TensorViewSetStrideNV:t,r,i,i* 5380:DemoteToHelperInvocation:
5381:IsHelperInvocationEXT:t,r 5382:TensorViewSetClipNV:t,r,i,i,i,i,i 5384:TensorLayoutSetBlockSizeNV:t,r,i,i*
5390:CooperativeMatrixTransposeNV:t,r,i 5391:ConvertUToImageNV:t,r,i 5392:ConvertUToSamplerNV:t,r,i
5393:ConvertImageToUNV:t,r,i 5394:ConvertSamplerToUNV:t,r,i 5395:ConvertUToSampledImageNV:t,r,i
5396:ConvertSampledImageToUNV:t,r,i 5397:SamplerImageAddressingModeNV:l
5398:RawAccessChainNV:t,r,i,i,i,i,RawAccessChainOperands? 5427:RayQueryGetIntersectionSpherePositionNV:t,r,i,i
5428:RayQueryGetIntersectionSphereRadiusNV:t,r,i,i 5429:RayQueryGetIntersectionLSSPositionsNV:t,r,i,i
5430:RayQueryGetIntersectionLSSRadiiNV:t,r,i,i 5431:RayQueryGetIntersectionLSSHitValueNV:t,r,i,i
5432:HitObjectGetSpherePositionNV:t,r,i 5433:HitObjectGetSphereRadiusNV:t,r,i 5434:HitObjectGetLSSPositionsNV:t,r,i
5435:HitObjectGetLSSRadiiNV:t,r,i 5436:HitObjectIsSphereHitNV:t,r,i 5437:HitObjectIsLSSHitNV:t,r,i
5438:RayQueryIsSphereHitNV:t,r,i,i 5439:RayQueryIsLSSHitNV:t,r,i,i 5571:SubgroupShuffleINTEL:t,r,i,i
5572:SubgroupShuffleDownINTEL:t,r,i,i,i 5573:SubgroupShuffleUpINTEL:t,r,i,i,i 5574:SubgroupShuffleXorINTEL:t,r,i,i
5575:SubgroupBlockReadINTEL:t,r,i 5576:SubgroupBlockWriteINTEL:i,i 5577:SubgroupImageBlockReadINTEL:t,r,i,i
5578:SubgroupImageBlockWriteINTEL:i,i,i 5580:SubgroupImageMediaBlockReadINTEL:t,r,i,i,i,i
5581:SubgroupImageMediaBlockWriteINTEL:i,i,i,i,i 5585:UCountLeadingZerosINTEL:t,r,i 5586:UCountTrailingZerosINTEL:t,r,i
5587:AbsISubINTEL:t,r,i,i 5588:AbsUSubINTEL:t,r,i,i 5589:IAddSatINTEL:t,r,i,i 5590:UAddSatINTEL:t,r,i,i
5591:IAverageINTEL:t,r,i,i 5592:UAverageINTEL:t,r,i,i 5593:IAverageRoundedINTEL:t,r,i,i
5594:UAverageRoundedINTEL:t,r,i,i 5595:ISubSatINTEL:t,r,i,i 5596:USubSatINTEL:t,r,i,i 5597:IMul32x16INTEL:t,r,i,i
5598:UMul32x16INTEL:t,r,i,i 5600:ConstantFunctionPointerINTEL:t,r,i 5601:FunctionPointerCallINTEL:t,r,i*
5609:AsmTargetINTEL:r,s 5610:AsmINTEL:t,r,i,i,s,s 5611:AsmCallINTEL:t,r,i,i* 5614:AtomicFMinEXT:t,r,i,i,i,i
5615:AtomicFMaxEXT:t,r,i,i,i,i 5630:AssumeTrueKHR:i 5631:ExpectKHR:t,r,i,i 5632:DecorateString:i,Decoration
5633:MemberDecorateString:i,l,Decoration 5699:VmeImageINTEL:t,r,i,i 5700:TypeVmeImageINTEL:r,i
5701:TypeAvcImePayloadINTEL:r 5702:TypeAvcRefPayloadINTEL:r 5703:TypeAvcSicPayloadINTEL:r 5704:TypeAvcMcePayloadINTEL:r
5705:TypeAvcMceResultINTEL:r 5706:TypeAvcImeResultINTEL:r 5707:TypeAvcImeResultSingleReferenceStreamoutINTEL:r
5708:TypeAvcImeResultDualReferenceStreamoutINTEL:r 5709:TypeAvcImeSingleReferenceStreaminINTEL:r
5710:TypeAvcImeDualReferenceStreaminINTEL:r 5711:TypeAvcRefResultINTEL:r 5712:TypeAvcSicResultINTEL:r
5713:SubgroupAvcMceGetDefaultInterBaseMultiReferencePenaltyINTEL:t,r,i,i
5714:SubgroupAvcMceSetInterBaseMultiReferencePenaltyINTEL:t,r,i,i
5715:SubgroupAvcMceGetDefaultInterShapePenaltyINTEL:t,r,i,i 5716:SubgroupAvcMceSetInterShapePenaltyINTEL:t,r,i,i
5717:SubgroupAvcMceGetDefaultInterDirectionPenaltyINTEL:t,r,i,i 5718:SubgroupAvcMceSetInterDirectionPenaltyINTEL:t,r,i,i
5719:SubgroupAvcMceGetDefaultIntraLumaShapePenaltyINTEL:t,r,i,i
5720:SubgroupAvcMceGetDefaultInterMotionVectorCostTableINTEL:t,r,i,i
5721:SubgroupAvcMceGetDefaultHighPenaltyCostTableINTEL:t,r 5722:SubgroupAvcMceGetDefaultMediumPenaltyCostTableINTEL:t,r
5723:SubgroupAvcMceGetDefaultLowPenaltyCostTableINTEL:t,r
5724:SubgroupAvcMceSetMotionVectorCostFunctionINTEL:t,r,i,i,i,i
5725:SubgroupAvcMceGetDefaultIntraLumaModePenaltyINTEL:t,r,i,i
5726:SubgroupAvcMceGetDefaultNonDcLumaIntraPenaltyINTEL:t,r
5727:SubgroupAvcMceGetDefaultIntraChromaModeBasePenaltyINTEL:t,r 5728:SubgroupAvcMceSetAcOnlyHaarINTEL:t,r,i
5729:SubgroupAvcMceSetSourceInterlacedFieldPolarityINTEL:t,r,i,i
5730:SubgroupAvcMceSetSingleReferenceInterlacedFieldPolarityINTEL:t,r,i,i
5731:SubgroupAvcMceSetDualReferenceInterlacedFieldPolaritiesINTEL:t,r,i,i,i
5732:SubgroupAvcMceConvertToImePayloadINTEL:t,r,i 5733:SubgroupAvcMceConvertToImeResultINTEL:t,r,i
5734:SubgroupAvcMceConvertToRefPayloadINTEL:t,r,i 5735:SubgroupAvcMceConvertToRefResultINTEL:t,r,i
5736:SubgroupAvcMceConvertToSicPayloadINTEL:t,r,i 5737:SubgroupAvcMceConvertToSicResultINTEL:t,r,i
5738:SubgroupAvcMceGetMotionVectorsINTEL:t,r,i 5739:SubgroupAvcMceGetInterDistortionsINTEL:t,r,i
5740:SubgroupAvcMceGetBestInterDistortionsINTEL:t,r,i 5741:SubgroupAvcMceGetInterMajorShapeINTEL:t,r,i
5742:SubgroupAvcMceGetInterMinorShapeINTEL:t,r,i 5743:SubgroupAvcMceGetInterDirectionsINTEL:t,r,i
5744:SubgroupAvcMceGetInterMotionVectorCountINTEL:t,r,i 5745:SubgroupAvcMceGetInterReferenceIdsINTEL:t,r,i
5746:SubgroupAvcMceGetInterReferenceInterlacedFieldPolaritiesINTEL:t,r,i,i,i
5747:SubgroupAvcImeInitializeINTEL:t,r,i,i,i 5748:SubgroupAvcImeSetSingleReferenceINTEL:t,r,i,i,i
5749:SubgroupAvcImeSetDualReferenceINTEL:t,r,i,i,i,i 5750:SubgroupAvcImeRefWindowSizeINTEL:t,r,i,i
5751:SubgroupAvcImeAdjustRefOffsetINTEL:t,r,i,i,i,i 5752:SubgroupAvcImeConvertToMcePayloadINTEL:t,r,i
5753:SubgroupAvcImeSetMaxMotionVectorCountINTEL:t,r,i,i 5754:SubgroupAvcImeSetUnidirectionalMixDisableINTEL:t,r,i
5755:SubgroupAvcImeSetEarlySearchTerminationThresholdINTEL:t,r,i,i 5756:SubgroupAvcImeSetWeightedSadINTEL:t,r,i,i
5757:SubgroupAvcImeEvaluateWithSingleReferenceINTEL:t,r,i,i,i
5758:SubgroupAvcImeEvaluateWithDualReferenceINTEL:t,r,i,i,i,i
5759:SubgroupAvcImeEvaluateWithSingleReferenceStreaminINTEL:t,r,i,i,i,i
5760:SubgroupAvcImeEvaluateWithDualReferenceStreaminINTEL:t,r,i,i,i,i,i
5761:SubgroupAvcImeEvaluateWithSingleReferenceStreamoutINTEL:t,r,i,i,i
5762:SubgroupAvcImeEvaluateWithDualReferenceStreamoutINTEL:t,r,i,i,i,i
5763:SubgroupAvcImeEvaluateWithSingleReferenceStreaminoutINTEL:t,r,i,i,i,i
5764:SubgroupAvcImeEvaluateWithDualReferenceStreaminoutINTEL:t,r,i,i,i,i,i
5765:SubgroupAvcImeConvertToMceResultINTEL:t,r,i 5766:SubgroupAvcImeGetSingleReferenceStreaminINTEL:t,r,i
5767:SubgroupAvcImeGetDualReferenceStreaminINTEL:t,r,i 5768:SubgroupAvcImeStripSingleReferenceStreamoutINTEL:t,r,i
5769:SubgroupAvcImeStripDualReferenceStreamoutINTEL:t,r,i
5770:SubgroupAvcImeGetStreamoutSingleReferenceMajorShapeMotionVectorsINTEL:t,r,i,i
5771:SubgroupAvcImeGetStreamoutSingleReferenceMajorShapeDistortionsINTEL:t,r,i,i
5772:SubgroupAvcImeGetStreamoutSingleReferenceMajorShapeReferenceIdsINTEL:t,r,i,i
5773:SubgroupAvcImeGetStreamoutDualReferenceMajorShapeMotionVectorsINTEL:t,r,i,i,i
5774:SubgroupAvcImeGetStreamoutDualReferenceMajorShapeDistortionsINTEL:t,r,i,i,i
5775:SubgroupAvcImeGetStreamoutDualReferenceMajorShapeReferenceIdsINTEL:t,r,i,i,i
5776:SubgroupAvcImeGetBorderReachedINTEL:t,r,i,i 5777:SubgroupAvcImeGetTruncatedSearchIndicationINTEL:t,r,i
5778:SubgroupAvcImeGetUnidirectionalEarlySearchTerminationINTEL:t,r,i
5779:SubgroupAvcImeGetWeightingPatternMinimumMotionVectorINTEL:t,r,i
5780:SubgroupAvcImeGetWeightingPatternMinimumDistortionINTEL:t,r,i 5781:SubgroupAvcFmeInitializeINTEL:t,r,i,i,i,i,i,i,i
5782:SubgroupAvcBmeInitializeINTEL:t,r,i,i,i,i,i,i,i,i 5783:SubgroupAvcRefConvertToMcePayloadINTEL:t,r,i
5784:SubgroupAvcRefSetBidirectionalMixDisableINTEL:t,r,i 5785:SubgroupAvcRefSetBilinearFilterEnableINTEL:t,r,i
5786:SubgroupAvcRefEvaluateWithSingleReferenceINTEL:t,r,i,i,i
5787:SubgroupAvcRefEvaluateWithDualReferenceINTEL:t,r,i,i,i,i
5788:SubgroupAvcRefEvaluateWithMultiReferenceINTEL:t,r,i,i,i
5789:SubgroupAvcRefEvaluateWithMultiReferenceInterlacedINTEL:t,r,i,i,i,i
5790:SubgroupAvcRefConvertToMceResultINTEL:t,r,i 5791:SubgroupAvcSicInitializeINTEL:t,r,i
5792:SubgroupAvcSicConfigureSkcINTEL:t,r,i,i,i,i,i,i 5793:SubgroupAvcSicConfigureIpeLumaINTEL:t,r,i,i,i,i,i,i,i,i
5794:SubgroupAvcSicConfigureIpeLumaChromaINTEL:t,r,i,i,i,i,i,i,i,i,i,i,i
5795:SubgroupAvcSicGetMotionVectorMaskINTEL:t,r,i,i 5796:SubgroupAvcSicConvertToMcePayloadINTEL:t,r,i
5797:SubgroupAvcSicSetIntraLumaShapePenaltyINTEL:t,r,i,i
5798:SubgroupAvcSicSetIntraLumaModeCostFunctionINTEL:t,r,i,i,i,i
5799:SubgroupAvcSicSetIntraChromaModeCostFunctionINTEL:t,r,i,i 5800:SubgroupAvcSicSetBilinearFilterEnableINTEL:t,r,i
5801:SubgroupAvcSicSetSkcForwardTransformEnableINTEL:t,r,i,i 5802:SubgroupAvcSicSetBlockBasedRawSkipSadINTEL:t,r,i,i
5803:SubgroupAvcSicEvaluateIpeINTEL:t,r,i,i 5804:SubgroupAvcSicEvaluateWithSingleReferenceINTEL:t,r,i,i,i
5805:SubgroupAvcSicEvaluateWithDualReferenceINTEL:t,r,i,i,i,i
5806:SubgroupAvcSicEvaluateWithMultiReferenceINTEL:t,r,i,i,i
5807:SubgroupAvcSicEvaluateWithMultiReferenceInterlacedINTEL:t,r,i,i,i,i
5808:SubgroupAvcSicConvertToMceResultINTEL:t,r,i 5809:SubgroupAvcSicGetIpeLumaShapeINTEL:t,r,i
5810:SubgroupAvcSicGetBestIpeLumaDistortionINTEL:t,r,i 5811:SubgroupAvcSicGetBestIpeChromaDistortionINTEL:t,r,i
5812:SubgroupAvcSicGetPackedIpeLumaModesINTEL:t,r,i 5813:SubgroupAvcSicGetIpeChromaModeINTEL:t,r,i
5814:SubgroupAvcSicGetPackedSkcLumaCountThresholdINTEL:t,r,i 5815:SubgroupAvcSicGetPackedSkcLumaSumThresholdINTEL:t,r,i
5816:SubgroupAvcSicGetInterRawSadsINTEL:t,r,i 5818:VariableLengthArrayINTEL:t,r,i 5819:SaveMemoryINTEL:t,r
5820:RestoreMemoryINTEL:i 5840:ArbitraryFloatSinCosPiALTERA:t,r,i,l,l,l,l,l
5841:ArbitraryFloatCastALTERA:t,r,i,l,l,l,l,l 5842:ArbitraryFloatCastFromIntALTERA:t,r,i,l,l,l,l,l
5843:ArbitraryFloatCastToIntALTERA:t,r,i,l,l,l,l,l 5846:ArbitraryFloatAddALTERA:t,r,i,l,i,l,l,l,l,l
5847:ArbitraryFloatSubALTERA:t,r,i,l,i,l,l,l,l,l 5848:ArbitraryFloatMulALTERA:t,r,i,l,i,l,l,l,l,l
5849:ArbitraryFloatDivALTERA:t,r,i,l,i,l,l,l,l,l 5850:ArbitraryFloatGTALTERA:t,r,i,l,i,l
5851:ArbitraryFloatGEALTERA:t,r,i,l,i,l 5852:ArbitraryFloatLTALTERA:t,r,i,l,i,l 5853:ArbitraryFloatLEALTERA:t,r,i,l,i,l
5854:ArbitraryFloatEQALTERA:t,r,i,l,i,l 5855:ArbitraryFloatRecipALTERA:t,r,i,l,l,l,l,l
5856:ArbitraryFloatRSqrtALTERA:t,r,i,l,l,l,l,l 5857:ArbitraryFloatCbrtALTERA:t,r,i,l,l,l,l,l
5858:ArbitraryFloatHypotALTERA:t,r,i,l,i,l,l,l,l,l 5859:ArbitraryFloatSqrtALTERA:t,r,i,l,l,l,l,l
5860:ArbitraryFloatLogINTEL:t,r,i,l,l,l,l,l 5861:ArbitraryFloatLog2INTEL:t,r,i,l,l,l,l,l
5862:ArbitraryFloatLog10INTEL:t,r,i,l,l,l,l,l 5863:ArbitraryFloatLog1pINTEL:t,r,i,l,l,l,l,l
5864:ArbitraryFloatExpINTEL:t,r,i,l,l,l,l,l 5865:ArbitraryFloatExp2INTEL:t,r,i,l,l,l,l,l
5866:ArbitraryFloatExp10INTEL:t,r,i,l,l,l,l,l 5867:ArbitraryFloatExpm1INTEL:t,r,i,l,l,l,l,l
5868:ArbitraryFloatSinINTEL:t,r,i,l,l,l,l,l 5869:ArbitraryFloatCosINTEL:t,r,i,l,l,l,l,l
5870:ArbitraryFloatSinCosINTEL:t,r,i,l,l,l,l,l 5871:ArbitraryFloatSinPiINTEL:t,r,i,l,l,l,l,l
5872:ArbitraryFloatCosPiINTEL:t,r,i,l,l,l,l,l 5873:ArbitraryFloatASinINTEL:t,r,i,l,l,l,l,l
5874:ArbitraryFloatASinPiINTEL:t,r,i,l,l,l,l,l 5875:ArbitraryFloatACosINTEL:t,r,i,l,l,l,l,l
5876:ArbitraryFloatACosPiINTEL:t,r,i,l,l,l,l,l 5877:ArbitraryFloatATanINTEL:t,r,i,l,l,l,l,l
5878:ArbitraryFloatATanPiINTEL:t,r,i,l,l,l,l,l 5879:ArbitraryFloatATan2INTEL:t,r,i,l,i,l,l,l,l,l
5880:ArbitraryFloatPowINTEL:t,r,i,l,i,l,l,l,l,l 5881:ArbitraryFloatPowRINTEL:t,r,i,l,i,l,l,l,l,l
5882:ArbitraryFloatPowNINTEL:t,r,i,l,i,l,l,l,l,l 5887:LoopControlINTEL:l* 5911:AliasDomainDeclINTEL:r,i?
5912:AliasScopeDeclINTEL:r,i,i? 5913:AliasScopeListDeclINTEL:r,i* 5923:FixedSqrtALTERA:t,r,i,l,l,l,l,l
5924:FixedRecipALTERA:t,r,i,l,l,l,l,l 5925:FixedRsqrtALTERA:t,r,i,l,l,l,l,l 5926:FixedSinALTERA:t,r,i,l,l,l,l,l
5927:FixedCosALTERA:t,r,i,l,l,l,l,l 5928:FixedSinCosALTERA:t,r,i,l,l,l,l,l 5929:FixedSinPiALTERA:t,r,i,l,l,l,l,l
5930:FixedCosPiALTERA:t,r,i,l,l,l,l,l 5931:FixedSinCosPiALTERA:t,r,i,l,l,l,l,l 5932:FixedLogALTERA:t,r,i,l,l,l,l,l
5933:FixedExpALTERA:t,r,i,l,l,l,l,l 5934:PtrCastToCrossWorkgroupALTERA:t,r,i 5938:CrossWorkgroupCastToPtrALTERA:t,r,i
5946:ReadPipeBlockingALTERA:t,r,i,i 5947:WritePipeBlockingALTERA:t,r,i,i 5949:FPGARegALTERA:t,r,i
6016:RayQueryGetRayTMinKHR:t,r,i 6017:RayQueryGetRayFlagsKHR:t,r,i 6018:RayQueryGetIntersectionTKHR:t,r,i,i
6019:RayQueryGetIntersectionInstanceCustomIndexKHR:t,r,i,i 6020:RayQueryGetIntersectionInstanceIdKHR:t,r,i,i
6021:RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR:t,r,i,i
6022:RayQueryGetIntersectionGeometryIndexKHR:t,r,i,i 6023:RayQueryGetIntersectionPrimitiveIndexKHR:t,r,i,i
6024:RayQueryGetIntersectionBarycentricsKHR:t,r,i,i 6025:RayQueryGetIntersectionFrontFaceKHR:t,r,i,i
6026:RayQueryGetIntersectionCandidateAABBOpaqueKHR:t,r,i 6027:RayQueryGetIntersectionObjectRayDirectionKHR:t,r,i,i
6028:RayQueryGetIntersectionObjectRayOriginKHR:t,r,i,i 6029:RayQueryGetWorldRayDirectionKHR:t,r,i
6030:RayQueryGetWorldRayOriginKHR:t,r,i 6031:RayQueryGetIntersectionObjectToWorldKHR:t,r,i,i
6032:RayQueryGetIntersectionWorldToObjectKHR:t,r,i,i 6035:AtomicFAddEXT:t,r,i,i,i,i
6086:TypeBufferSurfaceINTEL:r,AccessQualifier 6090:TypeStructContinuedINTEL:i* 6091:ConstantCompositeContinuedINTEL:i*
6092:SpecConstantCompositeContinuedINTEL:i* 6096:CompositeConstructContinuedINTEL:t,r,i* 6116:ConvertFToBF16INTEL:t,r,i
6117:ConvertBF16ToFINTEL:t,r,i 6142:ControlBarrierArriveINTEL:i,i,i 6143:ControlBarrierWaitINTEL:i,i,i
6145:ArithmeticFenceEXT:t,r,i 6163:TaskSequenceCreateALTERA:t,r,i,l,l,l,l 6164:TaskSequenceAsyncALTERA:i,i*
6165:TaskSequenceGetALTERA:t,r,i 6166:TaskSequenceReleaseALTERA:i 6199:TypeTaskSequenceALTERA:r
6221:SubgroupBlockPrefetchINTEL:i,i,MemoryAccess? 6231:Subgroup2DBlockLoadINTEL:i,i,i,i,i,i,i,i,i,i
6232:Subgroup2DBlockLoadTransformINTEL:i,i,i,i,i,i,i,i,i,i 6233:Subgroup2DBlockLoadTransposeINTEL:i,i,i,i,i,i,i,i,i,i
6234:Subgroup2DBlockPrefetchINTEL:i,i,i,i,i,i,i,i,i 6235:Subgroup2DBlockStoreINTEL:i,i,i,i,i,i,i,i,i,i
6237:SubgroupMatrixMultiplyAccumulateINTEL:t,r,i,i,i,i,MatrixMultiplyAccumulateOperands?
6242:BitwiseFunctionINTEL:t,r,i,i,i,i 6244:UntypedVariableLengthArrayINTEL:t,r,i,i 6248:ConditionalExtensionINTEL:i,s
6249:ConditionalEntryPointINTEL:i,ExecutionModel,i,s,i* 6250:ConditionalCapabilityINTEL:i,Capability
6251:SpecConstantTargetINTEL:t,r,l,l* 6252:SpecConstantArchitectureINTEL:t,r,l,l,l,l
6253:SpecConstantCapabilitiesINTEL:t,r,Capability* 6254:ConditionalCopyObjectINTEL:t,r,i*
6401:GroupIMulKHR:t,r,i,GroupOperation,i 6402:GroupFMulKHR:t,r,i,GroupOperation,i
6403:GroupBitwiseAndKHR:t,r,i,GroupOperation,i 6404:GroupBitwiseOrKHR:t,r,i,GroupOperation,i
6405:GroupBitwiseXorKHR:t,r,i,GroupOperation,i 6406:GroupLogicalAndKHR:t,r,i,GroupOperation,i
6407:GroupLogicalOrKHR:t,r,i,GroupOperation,i 6408:GroupLogicalXorKHR:t,r,i,GroupOperation,i
6426:RoundFToTF32INTEL:t,r,i 6428:MaskedGatherINTEL:t,r,i,l,i,i 6429:MaskedScatterINTEL:i,i,l,i
6529:ConvertHandleToImageINTEL:t,r,i 6530:ConvertHandleToSamplerINTEL:t,r,i 6531:ConvertHandleToSampledImageINTEL:t,r,i
6916:FDot2MixAcc32VALVE:t,r,i,i,i 6917:FDot2MixAcc16VALVE:t,r,i,i,i 6918:FDot4MixAcc32VALVE:t,r,i,i,i
"""
CLASSES = {
    "Miscellaneous": """
Nop Undef SizeOf CooperativeMatrixLengthKHR PoisonKHR FreezeKHR AssumeTrueKHR ExpectKHR ArithmeticFenceEXT
""",
    "Debug": """
SourceContinued Source SourceExtension Name MemberName String Line NoLine ModuleProcessed
""",
    "Extension": """
Extension ExtInstImport ExtInst ExtInstWithForwardRefsKHR ConditionalExtensionINTEL
""",
    "Mode-Setting": """
MemoryModel EntryPoint ExecutionMode Capability ExecutionModeId ConditionalEntryPointINTEL ConditionalCapabilityINTEL
""",
    "Type-Declaration": """
TypeVoid TypeBool TypeInt TypeFloat TypeVector TypeMatrix TypeImage TypeSampler TypeSampledImage TypeArray
TypeRuntimeArray TypeStruct TypeOpaque TypePointer TypeFunction TypeEvent TypeDeviceEvent TypeReserveId TypeQueue
TypePipe TypeForwardPointer TypePipeStorage TypeNamedBarrier TypeTensorARM TypeGraphARM TypeUntypedPointerKHR
TypeCooperativeMatrixKHR TypeRayQueryKHR TypeBufferEXT TypeHitObjectNV TypeVectorIdEXT TypeHitObjectEXT
TypeAccelerationStructureKHR TypeCooperativeMatrixNV TypeTensorLayoutNV TypeTensorViewNV TypeBufferSurfaceINTEL
TypeStructContinuedINTEL
""",
    "Constant-Creation": """
ConstantTrue ConstantFalse Constant ConstantComposite ConstantSampler ConstantNull SpecConstantTrue SpecConstantFalse
SpecConstant SpecConstantComposite SpecConstantOp ConstantCompositeReplicateEXT SpecConstantCompositeReplicateEXT
ConstantSizeOfEXT ConstantDataKHR SpecConstantDataKHR ConstantCompositeContinuedINTEL
SpecConstantCompositeContinuedINTEL SpecConstantTargetINTEL SpecConstantArchitectureINTEL SpecConstantCapabilitiesINTEL
""",
    "Function": """
Function FunctionParameter FunctionEnd FunctionCall CooperativeMatrixPerElementOpNV
""",
    "Memory": """
Variable ImageTexelPointer Load Store CopyMemory CopyMemorySized AccessChain InBoundsAccessChain PtrAccessChain
ArrayLength GenericPtrMemSemantics InBoundsPtrAccessChain PtrEqual PtrNotEqual PtrDiff UntypedVariableKHR
UntypedAccessChainKHR UntypedInBoundsAccessChainKHR UntypedPtrAccessChainKHR UntypedInBoundsPtrAccessChainKHR
UntypedArrayLengthKHR UntypedPrefetchKHR CooperativeMatrixLoadKHR CooperativeMatrixStoreKHR BufferPointerEXT
UntypedImageTexelPointerEXT CooperativeVectorLoadNV CooperativeVectorStoreNV CooperativeMatrixLoadTensorNV
CooperativeMatrixStoreTensorNV RawAccessChainNV VariableLengthArrayINTEL SaveMemoryINTEL RestoreMemoryINTEL
UntypedVariableLengthArrayINTEL MaskedGatherINTEL MaskedScatterINTEL
""",
    "Annotation": """
Decorate MemberDecorate DecorationGroup GroupDecorate GroupMemberDecorate DecorateId MemberDecorateIdEXT DecorateString
MemberDecorateString
""",
    "Composite": """
VectorExtractDynamic VectorInsertDynamic VectorShuffle CompositeConstruct CompositeExtract CompositeInsert CopyObject
Transpose CopyLogical CompositeConstructReplicateEXT CompositeConstructCoopMatQCOM CompositeExtractCoopMatQCOM
ExtractSubArrayQCOM CompositeConstructContinuedINTEL ConditionalCopyObjectINTEL
""",
    "Image": """
SampledImage ImageSampleImplicitLod ImageSampleExplicitLod ImageSampleDrefImplicitLod ImageSampleDrefExplicitLod
ImageSampleProjImplicitLod ImageSampleProjExplicitLod ImageSampleProjDrefImplicitLod ImageSampleProjDrefExplicitLod
ImageFetch ImageGather ImageDrefGather ImageRead ImageWrite Image ImageQueryFormat ImageQueryOrder ImageQuerySizeLod
ImageQuerySize ImageQueryLod ImageQueryLevels ImageQuerySamples ImageSparseSampleImplicitLod
ImageSparseSampleExplicitLod ImageSparseSampleDrefImplicitLod ImageSparseSampleDrefExplicitLod
ImageSparseSampleProjImplicitLod ImageSparseSampleProjExplicitLod ImageSparseSampleProjDrefImplicitLod
ImageSparseSampleProjDrefExplicitLod ImageSparseFetch ImageSparseGather ImageSparseDrefGather ImageSparseTexelsResident
ImageSparseRead ColorAttachmentReadEXT DepthAttachmentReadEXT StencilAttachmentReadEXT ImageSampleWeightedQCOM
ImageBoxFilterQCOM ImageBlockMatchSSDQCOM ImageBlockMatchSADQCOM ImageBlockMatchWindowSSDQCOM
ImageBlockMatchWindowSADQCOM ImageBlockMatchGatherSSDQCOM ImageBlockMatchGatherSADQCOM ImageSampleFootprintNV
ConvertHandleToImageINTEL ConvertHandleToSamplerINTEL ConvertHandleToSampledImageINTEL
""",
    "Conversion": """
ConvertFToU ConvertFToS ConvertSToF ConvertUToF UConvert SConvert FConvert QuantizeToF16 ConvertPtrToU SatConvertSToU
SatConvertUToS ConvertUToPtr PtrCastToGeneric GenericCastToPtr GenericCastToPtrExplicit Bitcast BitCastArrayQCOM
CooperativeMatrixConvertNV CooperativeMatrixTransposeNV ConvertFToBF16INTEL ConvertBF16ToFINTEL RoundFToTF32INTEL
""",
    "Arithmetic": """
SNegate FNegate IAdd FAdd ISub FSub IMul FMul UDiv SDiv FDiv UMod SRem SMod FRem FMod VectorTimesScalar
MatrixTimesScalar VectorTimesMatrix MatrixTimesVector MatrixTimesMatrix OuterProduct Dot IAddCarry ISubBorrow
UMulExtended SMulExtended FmaKHR SDot UDot SUDot SDotAccSat UDotAccSat SUDotAccSat CooperativeMatrixMulAddKHR
CooperativeMatrixReduceNV
""",
    "Relational_and_Logical": """
Any All IsNan IsInf IsFinite IsNormal SignBitSet LessOrGreater Ordered Unordered LogicalEqual LogicalNotEqual LogicalOr
LogicalAnd LogicalNot Select IEqual INotEqual UGreaterThan SGreaterThan UGreaterThanEqual SGreaterThanEqual ULessThan
SLessThan ULessThanEqual SLessThanEqual FOrdEqual FUnordEqual FOrdNotEqual FUnordNotEqual FOrdLessThan FUnordLessThan
FOrdGreaterThan FUnordGreaterThan FOrdLessThanEqual FUnordLessThanEqual FOrdGreaterThanEqual FUnordGreaterThanEqual
""",
    "Bit": """
ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical BitwiseOr BitwiseXor BitwiseAnd Not BitFieldInsert
BitFieldSExtract BitFieldUExtract BitReverse BitCount BitwiseFunctionINTEL
""",
    "Derivative": """
DPdx DPdy Fwidth DPdxFine DPdyFine FwidthFine DPdxCoarse DPdyCoarse FwidthCoarse
""",
    "Primitive": """
EmitVertex EndPrimitive EmitStreamVertex EndStreamPrimitive
""",
    "Barrier": """
ControlBarrier MemoryBarrier NamedBarrierInitialize MemoryNamedBarrier ControlBarrierArriveINTEL ControlBarrierWaitINTEL
""",
    "Atomic": """
AtomicLoad AtomicStore AtomicExchange AtomicCompareExchange AtomicCompareExchangeWeak AtomicIIncrement AtomicIDecrement
AtomicIAdd AtomicISub AtomicSMin AtomicUMin AtomicSMax AtomicUMax AtomicAnd AtomicOr AtomicXor AtomicFlagTestAndSet
AtomicFlagClear AtomicFMinEXT AtomicFMaxEXT AtomicFAddEXT
""",
    "Control-Flow": """
Phi LoopMerge SelectionMerge Label Branch BranchConditional Switch Kill Return ReturnValue Unreachable LifetimeStart
LifetimeStop TerminateInvocation AbortKHR DemoteToHelperInvocation
""",
    "Group": """
GroupAsyncCopy GroupWaitEvents GroupAll GroupAny GroupBroadcast GroupIAdd GroupFAdd GroupFMin GroupUMin GroupSMin
GroupFMax GroupUMax GroupSMax SubgroupBallotKHR SubgroupFirstInvocationKHR SubgroupAllKHR SubgroupAnyKHR
SubgroupAllEqualKHR GroupNonUniformRotateKHR SubgroupReadInvocationKHR UntypedGroupAsyncCopyKHR GroupIAddNonUniformAMD
GroupFAddNonUniformAMD GroupFMinNonUniformAMD GroupUMinNonUniformAMD GroupSMinNonUniformAMD GroupFMaxNonUniformAMD
GroupUMaxNonUniformAMD GroupSMaxNonUniformAMD SubgroupShuffleINTEL SubgroupShuffleDownINTEL SubgroupShuffleUpINTEL
SubgroupShuffleXorINTEL SubgroupBlockReadINTEL SubgroupBlockWriteINTEL SubgroupImageBlockReadINTEL
SubgroupImageBlockWriteINTEL SubgroupImageMediaBlockReadINTEL SubgroupImageMediaBlockWriteINTEL
SubgroupBlockPrefetchINTEL Subgroup2DBlockLoadINTEL Subgroup2DBlockLoadTransformINTEL Subgroup2DBlockLoadTransposeINTEL
Subgroup2DBlockPrefetchINTEL Subgroup2DBlockStoreINTEL SubgroupMatrixMultiplyAccumulateINTEL GroupIMulKHR GroupFMulKHR
GroupBitwiseAndKHR GroupBitwiseOrKHR GroupBitwiseXorKHR GroupLogicalAndKHR GroupLogicalOrKHR GroupLogicalXorKHR
""",
    "Pipe": """
ReadPipe WritePipe ReservedReadPipe ReservedWritePipe ReserveReadPipePackets ReserveWritePipePackets CommitReadPipe
CommitWritePipe IsValidReserveId GetNumPipePackets GetMaxPipePackets GroupReserveReadPipePackets
GroupReserveWritePipePackets GroupCommitReadPipe GroupCommitWritePipe ConstantPipeStorage CreatePipeFromPipeStorage
""",
    "Device-Side_Enqueue": """
EnqueueMarker EnqueueKernel GetKernelNDrangeSubGroupCount GetKernelNDrangeMaxSubGroupSize GetKernelWorkGroupSize
GetKernelPreferredWorkGroupSizeMultiple RetainEvent ReleaseEvent CreateUserEvent IsValidEvent SetUserEventStatus
CaptureEventProfilingInfo GetDefaultQueue BuildNDRange GetKernelLocalSizeForSubgroupCount GetKernelMaxNumSubgroups
""",
    "Non-Uniform": """
GroupNonUniformElect GroupNonUniformAll GroupNonUniformAny GroupNonUniformAllEqual GroupNonUniformBroadcast
GroupNonUniformBroadcastFirst GroupNonUniformBallot GroupNonUniformInverseBallot GroupNonUniformBallotBitExtract
GroupNonUniformBallotBitCount GroupNonUniformBallotFindLSB GroupNonUniformBallotFindMSB GroupNonUniformShuffle
GroupNonUniformShuffleXor GroupNonUniformShuffleUp GroupNonUniformShuffleDown GroupNonUniformIAdd GroupNonUniformFAdd
GroupNonUniformIMul GroupNonUniformFMul GroupNonUniformSMin GroupNonUniformUMin GroupNonUniformFMin GroupNonUniformSMax
GroupNonUniformUMax GroupNonUniformFMax GroupNonUniformBitwiseAnd GroupNonUniformBitwiseOr GroupNonUniformBitwiseXor
GroupNonUniformLogicalAnd GroupNonUniformLogicalOr GroupNonUniformLogicalXor GroupNonUniformQuadBroadcast
GroupNonUniformQuadSwap GroupNonUniformQuadAllKHR GroupNonUniformQuadAnyKHR GroupNonUniformPartitionEXT
""",
    "Tensor": """
TensorReadARM TensorWriteARM TensorQuerySizeARM
""",
    "Graph": """
GraphConstantARM GraphEntryPointARM GraphARM GraphInputARM GraphSetOutputARM GraphEndARM
""",
}
MASKS = """
ImageOperands FPFastMathMode SelectionControl LoopControl FunctionControl MemorySemantics MemoryAccess
KernelProfilingInfo RayFlags FragmentShadingRate RawAccessChainOperands CooperativeMatrixOperands
CooperativeMatrixReduce TensorAddressingOperands MatrixMultiplyAccumulateOperands TensorOperands
"""
ENUMERATIONS = {
    "ImageOperands": """
0:None: 1:Bias:i 2:Lod:i 4:Grad:i,i 8:ConstOffset:i 16:Offset:i 32:ConstOffsets:i 64:Sample:i 128:MinLod:i
256:MakeTexelAvailable:i 512:MakeTexelVisible:i 1024:NonPrivateTexel: 2048:VolatileTexel: 4096:SignExtend:
8192:ZeroExtend: 16384:Nontemporal: 65536:Offsets:i
""",
    "FPFastMathMode": """
0:None: 1:NotNaN: 2:NotInf: 4:NSZ: 8:AllowRecip: 16:Fast: 65536:AllowContract: 131072:AllowReassoc:
262144:AllowTransform:
""",
    "SelectionControl": """
0:None: 1:Flatten: 2:DontFlatten:
""",
    "LoopControl": """
0:None: 1:Unroll: 2:DontUnroll: 4:DependencyInfinite: 8:DependencyLength:l 16:MinIterations:l 32:MaxIterations:l
64:IterationMultiple:l 128:PeelCount:l 256:PartialCount:l 65536:InitiationIntervalALTERA:l 131072:MaxConcurrencyALTERA:l
262144:DependencyArrayALTERA:l 524288:PipelineEnableALTERA:l 1048576:LoopCoalesceALTERA:l
2097152:MaxInterleavingALTERA:l 4194304:SpeculatedIterationsALTERA:l 8388608:NoFusionALTERA: 16777216:LoopCountALTERA:l
33554432:MaxReinvocationDelayALTERA:l
""",
    "FunctionControl": """
0:None: 1:Inline: 2:DontInline: 4:Pure: 8:Const: 65536:OptNoneEXT:
""",
    "MemorySemantics": """
0:Relaxed: 2:Acquire: 4:Release: 8:AcquireRelease: 16:SequentiallyConsistent: 64:UniformMemory: 128:SubgroupMemory:
256:WorkgroupMemory: 512:CrossWorkgroupMemory: 1024:AtomicCounterMemory: 2048:ImageMemory: 4096:OutputMemory:
8192:MakeAvailable: 16384:MakeVisible: 32768:Volatile:
""",
    "MemoryAccess": """
0:None: 1:Volatile: 2:Aligned:l 4:Nontemporal: 8:MakePointerAvailable:i 16:MakePointerVisible:i 32:NonPrivatePointer:
65536:AliasScopeINTELMask:i 131072:NoAliasINTELMask:i
""",
    "KernelProfilingInfo": """
0:None: 1:CmdExecTime:
""",
    "RayFlags": """
0:NoneKHR: 1:OpaqueKHR: 2:NoOpaqueKHR: 4:TerminateOnFirstHitKHR: 8:SkipClosestHitShaderKHR:
16:CullBackFacingTrianglesKHR: 32:CullFrontFacingTrianglesKHR: 64:CullOpaqueKHR: 128:CullNoOpaqueKHR:
256:SkipTrianglesKHR: 512:SkipAABBsKHR: 1024:ForceOpacityMicromap2StateEXT:
""",
    "FragmentShadingRate": """
1:Vertical2Pixels: 2:Vertical4Pixels: 4:Horizontal2Pixels: 8:Horizontal4Pixels:
""",
    "RawAccessChainOperands": """
0:None: 1:RobustnessPerComponentNV: 2:RobustnessPerElementNV:
""",
    "SourceLanguage": """
0:Unknown: 1:ESSL: 2:GLSL: 3:OpenCL_C: 4:OpenCL_CPP: 5:HLSL: 6:CPP_for_OpenCL: 7:SYCL: 8:HERO_C: 9:NZSL: 10:WGSL:
11:Slang: 12:Zig: 13:Rust:
""",
    "ExecutionModel": """
0:Vertex: 1:TessellationControl: 2:TessellationEvaluation: 3:Geometry: 4:Fragment: 5:GLCompute: 6:Kernel: 5267:TaskNV:
5268:MeshNV: 5313:RayGenerationKHR: 5314:IntersectionKHR: 5315:AnyHitKHR: 5316:ClosestHitKHR: 5317:MissKHR:
5318:CallableKHR: 5364:TaskEXT: 5365:MeshEXT:
""",
    "AddressingModel": """
0:Logical: 1:Physical32: 2:Physical64: 5348:PhysicalStorageBuffer64:
""",
    "MemoryModel": """
0:Simple: 1:GLSL450: 2:OpenCL: 3:Vulkan:
""",
    "ExecutionMode": """
0:Invocations:l 1:SpacingEqual: 2:SpacingFractionalEven: 3:SpacingFractionalOdd: 4:VertexOrderCw: 5:VertexOrderCcw:
6:PixelCenterInteger: 7:OriginUpperLeft: 8:OriginLowerLeft: 9:EarlyFragmentTests: 10:PointMode: 11:Xfb:
12:DepthReplacing: 14:DepthGreater: 15:DepthLess: 16:DepthUnchanged: 17:LocalSize:l,l,l 18:LocalSizeHint:l,l,l
19:InputPoints: 20:InputLines: 21:InputLinesAdjacency: 22:Triangles: 23:InputTrianglesAdjacency: 24:Quads: 25:Isolines:
26:OutputVertices:l 27:OutputPoints: 28:OutputLineStrip: 29:OutputTriangleStrip: 30:VecTypeHint:l 31:ContractionOff:
33:Initializer: 34:Finalizer: 35:SubgroupSize:l 36:SubgroupsPerWorkgroup:l 37:SubgroupsPerWorkgroupId:i
38:LocalSizeId:i,i,i 39:LocalSizeHintId:i,i,i 4169:NonCoherentColorAttachmentReadEXT:
4170:NonCoherentDepthAttachmentReadEXT: 4171:NonCoherentStencilAttachmentReadEXT: 4421:SubgroupUniformControlFlowKHR:
4446:PostDepthCoverage: 4459:DenormPreserve:l 4460:DenormFlushToZero:l 4461:SignedZeroInfNanPreserve:l
4462:RoundingModeRTE:l 4463:RoundingModeRTZ:l 4489:NonCoherentTileAttachmentReadQCOM: 4490:TileShadingRateQCOM:l,l,l
5017:EarlyAndLateFragmentTestsAMD: 5027:StencilRefReplacingEXT: 5069:CoalescingAMDX: 5070:IsApiEntryAMDX:i
5071:MaxNodeRecursionAMDX:i 5072:StaticNumWorkgroupsAMDX:i,i,i 5073:ShaderIndexAMDX:i 5077:MaxNumWorkgroupsAMDX:i,i,i
5079:StencilRefUnchangedFrontAMD: 5080:StencilRefGreaterFrontAMD: 5081:StencilRefLessFrontAMD:
5082:StencilRefUnchangedBackAMD: 5083:StencilRefGreaterBackAMD: 5084:StencilRefLessBackAMD: 5088:QuadDerivativesKHR:
5089:RequireFullQuadsKHR: 5102:SharesInputWithAMDX:i,i 5157:ArithmeticPoisonKHR: 5269:OutputLinesEXT:
5270:OutputPrimitivesEXT:l 5289:DerivativeGroupQuadsKHR: 5290:DerivativeGroupLinearKHR: 5298:OutputTrianglesEXT:
5366:PixelInterlockOrderedEXT: 5367:PixelInterlockUnorderedEXT: 5368:SampleInterlockOrderedEXT:
5369:SampleInterlockUnorderedEXT: 5370:ShadingRateInterlockOrderedEXT: 5371:ShadingRateInterlockUnorderedEXT:
5427:Shader64BitIndexingEXT: 5618:SharedLocalMemorySizeINTEL:l 5620:RoundingModeRTPINTEL:l 5621:RoundingModeRTNINTEL:l
5622:FloatingPointModeALTINTEL:l 5623:FloatingPointModeIEEEINTEL:l 5893:MaxWorkgroupSizeINTEL:l,l,l
5894:MaxWorkDimINTEL:l 5895:NoGlobalOffsetINTEL: 5896:NumSIMDWorkitemsINTEL:l 5903:SchedulerTargetFmaxMhzINTEL:l
6023:MaximallyReconvergesKHR: 6028:FPFastMathDefault:i,i 6154:StreamingInterfaceINTEL:l 6160:RegisterMapInterfaceINTEL:l
6417:NamedBarrierCountINTEL:l 6461:MaximumRegistersINTEL:l 6462:MaximumRegistersIdINTEL:i
6463:NamedMaximumRegistersINTEL:NamedMaximumNumberOfRegisters
""",
    "StorageClass": """
0:UniformConstant: 1:Input: 2:Uniform: 3:Output: 4:Workgroup: 5:CrossWorkgroup: 6:Private: 7:Function: 8:Generic:
9:PushConstant: 10:AtomicCounter: 11:Image: 12:StorageBuffer: 4172:TileImageEXT: 4491:TileAttachmentQCOM:
5068:NodePayloadAMDX: 5328:CallableDataKHR: 5329:IncomingCallableDataKHR: 5338:RayPayloadKHR: 5339:HitAttributeKHR:
5342:IncomingRayPayloadKHR: 5343:ShaderRecordBufferKHR: 5349:PhysicalStorageBuffer: 5385:HitObjectAttributeNV:
5402:TaskPayloadWorkgroupEXT: 5411:HitObjectAttributeEXT: 5605:CodeSectionINTEL: 5936:DeviceOnlyALTERA:
5937:HostOnlyALTERA:
""",
    "Dim": """
0:1D: 1:2D: 2:3D: 3:Cube: 4:Rect: 5:Buffer: 6:SubpassData: 4173:TileImageDataEXT:
""",
    "SamplerAddressingMode": """
0:None: 1:ClampToEdge: 2:Clamp: 3:Repeat: 4:RepeatMirrored:
""",
    "SamplerFilterMode": """
0:Nearest: 1:Linear:
""",
    "ImageFormat": """
0:Unknown: 1:Rgba32f: 2:Rgba16f: 3:R32f: 4:Rgba8: 5:Rgba8Snorm: 6:Rg32f: 7:Rg16f: 8:R11fG11fB10f: 9:R16f: 10:Rgba16:
11:Rgb10A2: 12:Rg16: 13:Rg8: 14:R16: 15:R8: 16:Rgba16Snorm: 17:Rg16Snorm: 18:Rg8Snorm: 19:R16Snorm: 20:R8Snorm:
21:Rgba32i: 22:Rgba16i: 23:Rgba8i: 24:R32i: 25:Rg32i: 26:Rg16i: 27:Rg8i: 28:R16i: 29:R8i: 30:Rgba32ui: 31:Rgba16ui:
32:Rgba8ui: 33:R32ui: 34:Rgb10a2ui: 35:Rg32ui: 36:Rg16ui: 37:Rg8ui: 38:R16ui: 39:R8ui: 40:R64ui: 41:R64i:
""",
    "ImageChannelOrder": """
0:R: 1:A: 2:RG: 3:RA: 4:RGB: 5:RGBA: 6:BGRA: 7:ARGB: 8:Intensity: 9:Luminance: 10:Rx: 11:RGx: 12:RGBx: 13:Depth:
14:DepthStencil: 15:sRGB: 16:sRGBx: 17:sRGBA: 18:sBGRA: 19:ABGR:
""",
    "ImageChannelDataType": """
0:SnormInt8: 1:SnormInt16: 2:UnormInt8: 3:UnormInt16: 4:UnormShort565: 5:UnormShort555: 6:UnormInt101010: 7:SignedInt8:
8:SignedInt16: 9:SignedInt32: 10:UnsignedInt8: 11:UnsignedInt16: 12:UnsignedInt32: 13:HalfFloat: 14:Float:
15:UnormInt24: 16:UnormInt101010_2: 17:UnormInt10X6EXT: 19:UnsignedIntRaw10EXT: 20:UnsignedIntRaw12EXT:
21:UnormInt2_101010EXT: 22:UnsignedInt10X6EXT: 23:UnsignedInt12X4EXT: 24:UnsignedInt14X2EXT: 25:UnormInt12X4EXT:
26:UnormInt14X2EXT:
""",
    "FPRoundingMode": """
0:RTE: 1:RTZ: 2:RTP: 3:RTN:
""",
    "FPDenormMode": """
0:Preserve: 1:FlushToZero:
""",
    "QuantizationModes": """
0:TRN: 1:TRN_ZERO: 2:RND: 3:RND_ZERO: 4:RND_INF: 5:RND_MIN_INF: 6:RND_CONV: 7:RND_CONV_ODD:
""",
    "FPOperationMode": """
0:IEEE: 1:ALT:
""",
    "OverflowModes": """
0:WRAP: 1:SAT: 2:SAT_ZERO: 3:SAT_SYM:
""",
    "LinkageType": """
0:Export: 1:Import: 2:LinkOnceODR:
""",
    "AccessQualifier": """
0:ReadOnly: 1:WriteOnly: 2:ReadWrite:
""",
    "HostAccessQualifier": """
0:NoneINTEL: 1:ReadINTEL: 2:WriteINTEL: 3:ReadWriteINTEL:
""",
    "FunctionParameterAttribute": """
0:Zext: 1:Sext: 2:ByVal: 3:Sret: 4:NoAlias: 5:NoCapture: 6:NoWrite: 7:NoReadWrite: 5940:RuntimeAlignedALTERA:
""",
    "Decoration": """
0:RelaxedPrecision: 1:SpecId:l 2:Block: 3:BufferBlock: 4:RowMajor: 5:ColMajor: 6:ArrayStride:l 7:MatrixStride:l
8:GLSLShared: 9:GLSLPacked: 10:CPacked: 11:BuiltIn:BuiltIn 13:NoPerspective: 14:Flat: 15:Patch: 16:Centroid: 17:Sample:
18:Invariant: 19:Restrict: 20:Aliased: 21:Volatile: 22:Constant: 23:Coherent: 24:NonWritable: 25:NonReadable:
26:Uniform: 27:UniformId:i 28:SaturatedConversion: 29:Stream:l 30:Location:l 31:Component:l 32:Index:l 33:Binding:l
34:DescriptorSet:l 35:Offset:l 36:XfbBuffer:l 37:XfbStride:l 38:FuncParamAttr:FunctionParameterAttribute
39:FPRoundingMode:FPRoundingMode 40:FPFastMathMode:FPFastMathMode 41:LinkageAttributes:s,LinkageType 42:NoContraction:
43:InputAttachmentIndex:l 44:Alignment:l 45:MaxByteOffset:l 46:AlignmentId:i 47:MaxByteOffsetId:i
4216:SaturatedToLargestFloat8NormalConversionEXT: 4469:NoSignedWrap: 4470:NoUnsignedWrap: 4487:WeightTextureQCOM:
4488:BlockMatchTextureQCOM: 4499:BlockMatchSamplerQCOM: 4999:ExplicitInterpAMD: 5019:NodeSharesPayloadLimitsWithAMDX:i
5020:NodeMaxPayloadsAMDX:i 5078:TrackFinishWritingAMDX: 5091:PayloadNodeNameAMDX:i 5098:PayloadNodeBaseIndexAMDX:i
5099:PayloadNodeSparseArrayAMDX: 5100:PayloadNodeArraySizeAMDX:i 5105:PayloadDispatchIndirectAMDX:
5124:ArrayStrideIdEXT:i 5125:OffsetIdEXT:i 5145:UTFEncodedKHR: 5248:OverrideCoverageNV: 5250:PassthroughNV:
5252:ViewportRelativeNV: 5256:SecondaryViewportRelativeNV:l 5271:PerPrimitiveEXT: 5272:PerViewNV: 5273:PerTaskNV:
5285:PerVertexKHR: 5300:NonUniform: 5355:RestrictPointer: 5356:AliasedPointer: 5358:MemberOffsetNV:l
5386:HitObjectShaderRecordBufferNV: 5389:HitObjectShaderRecordBufferEXT: 5397:BankNV:l 5398:BindlessSamplerNV:
5399:BindlessImageNV: 5400:BoundSamplerNV: 5401:BoundImageNV: 5599:SIMTCallINTEL:l 5602:ReferencedIndirectlyINTEL:
5607:ClobberINTEL:s 5608:SideEffectsINTEL: 5624:VectorComputeVariableINTEL: 5625:FuncParamIOKindINTEL:l
5626:VectorComputeFunctionINTEL: 5627:StackCallINTEL: 5628:GlobalVariableOffsetINTEL:l 5634:CounterBuffer:i
5635:UserSemantic:s 5636:UserTypeGOOGLE:s 5822:FunctionRoundingModeINTEL:l,FPRoundingMode
5823:FunctionDenormModeINTEL:l,FPDenormMode 5825:RegisterALTERA: 5826:MemoryALTERA:s 5827:NumbanksALTERA:l
5828:BankwidthALTERA:l 5829:MaxPrivateCopiesALTERA:l 5830:SinglepumpALTERA: 5831:DoublepumpALTERA:
5832:MaxReplicatesALTERA:l 5833:SimpleDualPortALTERA: 5834:MergeALTERA:s,s 5835:BankBitsALTERA:l*
5836:ForcePow2DepthALTERA:l 5883:StridesizeALTERA:l 5884:WordsizeALTERA:l 5885:TrueDualPortALTERA:
5899:BurstCoalesceALTERA: 5900:CacheSizeALTERA:l 5901:DontStaticallyCoalesceALTERA: 5902:PrefetchALTERA:l
5905:StallEnableALTERA: 5907:FuseLoopsInFunctionALTERA: 5909:MathOpDSPModeALTERA:l,l 5914:AliasScopeINTEL:i
5915:NoAliasINTEL:i 5917:InitiationIntervalALTERA:l 5918:MaxConcurrencyALTERA:l 5919:PipelineEnableALTERA:l
5921:BufferLocationALTERA:l 5944:IOPipeStorageALTERA:l 6080:FunctionFloatingPointModeINTEL:l,FPOperationMode
6085:SingleElementVectorINTEL: 6087:VectorComputeCallableFunctionINTEL: 6140:MediaBlockIOINTEL: 6151:StallFreeALTERA:
6170:FPMaxErrorDecorationINTEL:f 6172:LatencyControlLabelALTERA:l 6173:LatencyControlConstraintALTERA:l,l,l
6175:ConduitKernelArgumentALTERA: 6176:RegisterMapKernelArgumentALTERA: 6177:MMHostInterfaceAddressWidthALTERA:l
6178:MMHostInterfaceDataWidthALTERA:l 6179:MMHostInterfaceLatencyALTERA:l
6180:MMHostInterfaceReadWriteModeALTERA:AccessQualifier 6181:MMHostInterfaceMaxBurstALTERA:l
6182:MMHostInterfaceWaitRequestALTERA:l 6183:StableKernelArgumentALTERA: 6188:HostAccessINTEL:HostAccessQualifier,s
6190:InitModeALTERA:InitializationModeQualifier 6191:ImplementInRegisterMapALTERA:l 6247:ConditionalINTEL:i
6442:CacheControlLoadINTEL:l,LoadCacheControl 6443:CacheControlStoreINTEL:l,StoreCacheControl
""",
    "BuiltIn": """
0:Position: 1:PointSize: 3:ClipDistance: 4:CullDistance: 5:VertexId: 6:InstanceId: 7:PrimitiveId: 8:InvocationId:
9:Layer: 10:ViewportIndex: 11:TessLevelOuter: 12:TessLevelInner: 13:TessCoord: 14:PatchVertices: 15:FragCoord:
16:PointCoord: 17:FrontFacing: 18:SampleId: 19:SamplePosition: 20:SampleMask: 22:FragDepth: 23:HelperInvocation:
24:NumWorkgroups: 25:WorkgroupSize: 26:WorkgroupId: 27:LocalInvocationId: 28:GlobalInvocationId:
29:LocalInvocationIndex: 30:WorkDim: 31:GlobalSize: 32:EnqueuedWorkgroupSize: 33:GlobalOffset: 34:GlobalLinearId:
36:SubgroupSize: 37:SubgroupMaxSize: 38:NumSubgroups: 39:NumEnqueuedSubgroups: 40:SubgroupId:
41:SubgroupLocalInvocationId: 42:VertexIndex: 43:InstanceIndex: 4160:CoreIDARM: 4161:CoreCountARM: 4162:CoreMaxIDARM:
4163:WarpIDARM: 4164:WarpMaxIDARM: 4416:SubgroupEqMask: 4417:SubgroupGeMask: 4418:SubgroupGtMask: 4419:SubgroupLeMask:
4420:SubgroupLtMask: 4424:BaseVertex: 4425:BaseInstance: 4426:DrawIndex: 4432:PrimitiveShadingRateKHR: 4438:DeviceIndex:
4440:ViewIndex: 4444:ShadingRateKHR: 4492:TileOffsetQCOM: 4493:TileDimensionQCOM: 4494:TileApronSizeQCOM:
4992:BaryCoordNoPerspAMD: 4993:BaryCoordNoPerspCentroidAMD: 4994:BaryCoordNoPerspSampleAMD: 4995:BaryCoordSmoothAMD:
4996:BaryCoordSmoothCentroidAMD: 4997:BaryCoordSmoothSampleAMD: 4998:BaryCoordPullModelAMD: 5014:FragStencilRefEXT:
5021:RemainingRecursionLevelsAMDX: 5073:ShaderIndexAMDX: 5122:SamplerHeapEXT: 5123:ResourceHeapEXT: 5253:ViewportMaskNV:
5257:SecondaryPositionNV: 5258:SecondaryViewportMaskNV: 5261:PositionPerViewNV: 5262:ViewportMaskPerViewNV:
5264:FullyCoveredEXT: 5274:TaskCountNV: 5275:PrimitiveCountNV: 5276:PrimitiveIndicesNV: 5277:ClipDistancePerViewNV:
5278:CullDistancePerViewNV: 5279:LayerPerViewNV: 5280:MeshViewCountNV: 5281:MeshViewIndicesNV: 5286:BaryCoordKHR:
5287:BaryCoordNoPerspKHR: 5292:FragSizeEXT: 5293:FragInvocationCountEXT: 5294:PrimitivePointIndicesEXT:
5295:PrimitiveLineIndicesEXT: 5296:PrimitiveTriangleIndicesEXT: 5299:CullPrimitiveEXT: 5319:LaunchIdKHR:
5320:LaunchSizeKHR: 5321:WorldRayOriginKHR: 5322:WorldRayDirectionKHR: 5323:ObjectRayOriginKHR:
5324:ObjectRayDirectionKHR: 5325:RayTminKHR: 5326:RayTmaxKHR: 5327:InstanceCustomIndexKHR: 5330:ObjectToWorldKHR:
5331:WorldToObjectKHR: 5332:HitTNV: 5333:HitKindKHR: 5334:CurrentRayTimeNV: 5335:HitTriangleVertexPositionsKHR:
5337:HitMicroTriangleVertexPositionsNV: 5344:HitMicroTriangleVertexBarycentricsNV: 5351:IncomingRayFlagsKHR:
5352:RayGeometryIndexKHR: 5359:HitIsSphereNV: 5360:HitIsLSSNV: 5361:HitSpherePositionNV: 5374:WarpsPerSMNV:
5375:SMCountNV: 5376:WarpIDNV: 5377:SMIDNV: 5396:HitLSSPositionsNV: 5405:HitKindFrontFacingMicroTriangleNV:
5406:HitKindBackFacingMicroTriangleNV: 5420:HitSphereRadiusNV: 5421:HitLSSRadiiNV: 5436:ClusterIDNV: 6021:CullMaskKHR:
""",
    "Scope": """
0:CrossDevice: 1:Device: 2:Workgroup: 3:Subgroup: 4:Invocation: 5:QueueFamily: 6:ShaderCallKHR:
""",
    "GroupOperation": """
0:Reduce: 1:InclusiveScan: 2:ExclusiveScan: 3:ClusteredReduce: 6:PartitionedReduceEXT: 7:PartitionedInclusiveScanEXT:
8:PartitionedExclusiveScanEXT:
""",
    "KernelEnqueueFlags": """
0:NoWait: 1:WaitKernel: 2:WaitWorkGroup:
""",
    "Capability": """
0:Matrix: 1:Shader: 2:Geometry: 3:Tessellation: 4:Addresses: 5:Linkage: 6:Kernel: 7:Vector16: 8:Float16Buffer:
9:Float16: 10:Float64: 11:Int64: 12:Int64Atomics: 13:ImageBasic: 14:ImageReadWrite: 15:ImageMipmap: 17:Pipes: 18:Groups:
19:DeviceEnqueue: 20:LiteralSampler: 21:AtomicStorage: 22:Int16: 23:TessellationPointSize: 24:GeometryPointSize:
25:ImageGatherExtended: 27:StorageImageMultisample: 28:UniformBufferArrayDynamicIndexing:
29:SampledImageArrayDynamicIndexing: 30:StorageBufferArrayDynamicIndexing: 31:StorageImageArrayDynamicIndexing:
32:ClipDistance: 33:CullDistance: 34:ImageCubeArray: 35:SampleRateShading: 36:ImageRect: 37:SampledRect:
38:GenericPointer: 39:Int8: 40:InputAttachment: 41:SparseResidency: 42:MinLod: 43:Sampled1D: 44:Image1D:
45:SampledCubeArray: 46:SampledBuffer: 47:ImageBuffer: 48:ImageMSArray: 49:StorageImageExtendedFormats: 50:ImageQuery:
51:DerivativeControl: 52:InterpolationFunction: 53:TransformFeedback: 54:GeometryStreams:
55:StorageImageReadWithoutFormat: 56:StorageImageWriteWithoutFormat: 57:MultiViewport: 58:SubgroupDispatch:
59:NamedBarrier: 60:PipeStorage: 61:GroupNonUniform: 62:GroupNonUniformVote: 63:GroupNonUniformArithmetic:
64:GroupNonUniformBallot: 65:GroupNonUniformShuffle: 66:GroupNonUniformShuffleRelative: 67:GroupNonUniformClustered:
68:GroupNonUniformQuad: 69:ShaderLayer: 70:ShaderViewportIndex: 71:UniformDecoration: 4165:CoreBuiltinsARM:
4166:TileImageColorReadAccessEXT: 4167:TileImageDepthReadAccessEXT: 4168:TileImageStencilReadAccessEXT: 4174:TensorsARM:
4175:StorageTensorArrayDynamicIndexingARM: 4176:StorageTensorArrayNonUniformIndexingARM: 4191:GraphARM:
4201:CooperativeMatrixLayoutsARM: 4212:Float8EXT: 4213:Float8CooperativeMatrixEXT: 4422:FragmentShadingRateKHR:
4423:SubgroupBallotKHR: 4427:DrawParameters: 4428:WorkgroupMemoryExplicitLayoutKHR:
4429:WorkgroupMemoryExplicitLayout8BitAccessKHR: 4430:WorkgroupMemoryExplicitLayout16BitAccessKHR: 4431:SubgroupVoteKHR:
4433:StorageBuffer16BitAccess: 4434:UniformAndStorageBuffer16BitAccess: 4435:StoragePushConstant16:
4436:StorageInputOutput16: 4437:DeviceGroup: 4439:MultiView: 4441:VariablePointersStorageBuffer: 4442:VariablePointers:
4445:AtomicStorageOps: 4447:SampleMaskPostDepthCoverage: 4448:StorageBuffer8BitAccess:
4449:UniformAndStorageBuffer8BitAccess: 4450:StoragePushConstant8: 4464:DenormPreserve: 4465:DenormFlushToZero:
4466:SignedZeroInfNanPreserve: 4467:RoundingModeRTE: 4468:RoundingModeRTZ: 4471:RayQueryProvisionalKHR:
4472:RayQueryKHR: 4473:UntypedPointersKHR: 4478:RayTraversalPrimitiveCullingKHR: 4479:RayTracingKHR:
4484:TextureSampleWeightedQCOM: 4485:TextureBoxFilterQCOM: 4486:TextureBlockMatchQCOM: 4495:TileShadingQCOM:
4496:CooperativeMatrixConversionQCOM: 4498:TextureBlockMatch2QCOM: 5008:Float16ImageAMD: 5009:ImageGatherBiasLodAMD:
5010:FragmentMaskAMD: 5013:StencilExportEXT: 5015:ImageReadWriteLodAMD: 5016:Int64ImageEXT: 5055:ShaderClockKHR:
5067:ShaderEnqueueAMDX: 5087:QuadControlKHR: 5112:Int4TypeINTEL: 5114:Int4CooperativeMatrixINTEL: 5116:BFloat16TypeKHR:
5117:BFloat16DotProductKHR: 5118:BFloat16CooperativeMatrixKHR: 5120:AbortKHR: 5128:DescriptorHeapEXT:
5146:ConstantDataKHR: 5156:PoisonFreezeKHR: 5249:SampleMaskOverrideCoverageNV: 5251:GeometryShaderPassthroughNV:
5254:ShaderViewportIndexLayerEXT: 5255:ShaderViewportMaskNV: 5259:ShaderStereoViewNV: 5260:PerViewAttributesNV:
5265:FragmentFullyCoveredEXT: 5266:MeshShadingNV: 5282:ImageFootprintNV: 5283:MeshShadingEXT:
5284:FragmentBarycentricKHR: 5288:ComputeDerivativeGroupQuadsKHR: 5291:FragmentDensityEXT:
5297:GroupNonUniformPartitionedEXT: 5301:ShaderNonUniform: 5302:RuntimeDescriptorArray:
5303:InputAttachmentArrayDynamicIndexing: 5304:UniformTexelBufferArrayDynamicIndexing:
5305:StorageTexelBufferArrayDynamicIndexing: 5306:UniformBufferArrayNonUniformIndexing:
5307:SampledImageArrayNonUniformIndexing: 5308:StorageBufferArrayNonUniformIndexing:
5309:StorageImageArrayNonUniformIndexing: 5310:InputAttachmentArrayNonUniformIndexing:
5311:UniformTexelBufferArrayNonUniformIndexing: 5312:StorageTexelBufferArrayNonUniformIndexing:
5336:RayTracingPositionFetchKHR: 5340:RayTracingNV: 5341:RayTracingMotionBlurNV: 5345:VulkanMemoryModel:
5346:VulkanMemoryModelDeviceScope: 5347:PhysicalStorageBufferAddresses: 5350:ComputeDerivativeGroupLinearKHR:
5353:RayTracingProvisionalKHR: 5357:CooperativeMatrixNV: 5363:FragmentShaderSampleInterlockEXT:
5372:FragmentShaderShadingRateInterlockEXT: 5373:ShaderSMBuiltinsNV: 5378:FragmentShaderPixelInterlockEXT:
5379:DemoteToHelperInvocation: 5380:DisplacementMicromapNV: 5381:RayTracingOpacityMicromapEXT:
5383:ShaderInvocationReorderNV: 5388:ShaderInvocationReorderEXT: 5390:BindlessTextureNV: 5391:RayQueryPositionFetchKHR:
5394:CooperativeVectorNV: 5404:AtomicFloat16VectorNV: 5409:RayTracingDisplacementMicromapNV: 5414:RawAccessChainsNV:
5418:RayTracingSpheresGeometryNV: 5419:RayTracingLinearSweptSpheresGeometryNV: 5423:PushConstantBanksNV:
5425:LongVectorEXT: 5426:Shader64BitIndexingEXT: 5430:CooperativeMatrixReductionsNV:
5431:CooperativeMatrixConversionsNV: 5432:CooperativeMatrixPerElementOperationsNV:
5433:CooperativeMatrixTensorAddressingNV: 5434:CooperativeMatrixBlockLoadsNV: 5435:CooperativeVectorTrainingNV:
5437:RayTracingClusterAccelerationStructureNV: 5439:TensorAddressingNV: 5568:SubgroupShuffleINTEL:
5569:SubgroupBufferBlockIOINTEL: 5570:SubgroupImageBlockIOINTEL: 5579:SubgroupImageMediaBlockIOINTEL:
5582:RoundToInfinityINTEL: 5583:FloatingPointModeINTEL: 5584:IntegerFunctions2INTEL: 5603:FunctionPointersINTEL:
5604:IndirectReferencesINTEL: 5606:AsmINTEL: 5612:AtomicFloat32MinMaxEXT: 5613:AtomicFloat64MinMaxEXT:
5616:AtomicFloat16MinMaxEXT: 5617:VectorComputeINTEL: 5619:VectorAnyINTEL: 5629:ExpectAssumeKHR:
5696:SubgroupAvcMotionEstimationINTEL: 5697:SubgroupAvcMotionEstimationIntraINTEL:
5698:SubgroupAvcMotionEstimationChromaINTEL: 5817:VariableLengthArrayINTEL: 5821:FunctionFloatControlINTEL:
5824:FPGAMemoryAttributesALTERA: 5837:FPFastMathModeINTEL: 5844:ArbitraryPrecisionIntegersALTERA:
5845:ArbitraryPrecisionFloatingPointALTERA: 5886:UnstructuredLoopControlsINTEL: 5888:FPGALoopControlsALTERA:
5892:KernelAttributesINTEL: 5897:FPGAKernelAttributesINTEL: 5898:FPGAMemoryAccessesALTERA:
5904:FPGAClusterAttributesALTERA: 5906:LoopFuseALTERA: 5908:FPGADSPControlALTERA: 5910:MemoryAccessAliasingINTEL:
5916:FPGAInvocationPipeliningAttributesALTERA: 5920:FPGABufferLocationALTERA: 5922:ArbitraryPrecisionFixedPointALTERA:
5935:USMStorageClassesALTERA: 5939:RuntimeAlignedAttributeALTERA: 5943:IOPipesALTERA: 5945:BlockingPipesALTERA:
5948:FPGARegALTERA: 6016:DotProductInputAll: 6017:DotProductInput4x8Bit: 6018:DotProductInput4x8BitPacked:
6019:DotProduct: 6020:RayCullMaskKHR: 6022:CooperativeMatrixKHR: 6024:ReplicatedCompositesEXT: 6025:BitInstructions:
6026:GroupNonUniformRotateKHR: 6029:FloatControls2: 6030:FMAKHR: 6033:AtomicFloat32AddEXT: 6034:AtomicFloat64AddEXT:
6089:LongCompositesINTEL: 6094:OptNoneEXT: 6095:AtomicFloat16AddEXT: 6114:DebugInfoModuleINTEL:
6115:BFloat16ConversionINTEL: 6141:SplitBarrierINTEL: 6144:ArithmeticFenceEXT: 6150:FPGAClusterAttributesV2ALTERA:
6161:FPGAKernelAttributesv2INTEL: 6162:TaskSequenceALTERA: 6169:FPMaxErrorINTEL: 6171:FPGALatencyControlALTERA:
6174:FPGAArgumentInterfacesALTERA: 6187:GlobalVariableHostAccessINTEL: 6189:GlobalVariableFPGADecorationsALTERA:
6220:SubgroupBufferPrefetchINTEL: 6228:Subgroup2DBlockIOINTEL: 6229:Subgroup2DBlockTransformINTEL:
6230:Subgroup2DBlockTransposeINTEL: 6236:SubgroupMatrixMultiplyAccumulateINTEL: 6241:TernaryBitwiseFunctionINTEL:
6243:UntypedVariableLengthArrayINTEL: 6245:SpecConditionalINTEL: 6246:FunctionVariantsINTEL:
6400:GroupUniformArithmeticKHR: 6425:TensorFloat32RoundingINTEL: 6427:MaskedGatherScatterINTEL: 6441:CacheControlsINTEL:
6460:RegisterLimitsINTEL: 6528:BindlessImagesINTEL: 6912:DotProductFloat16AccFloat32VALVE:
6913:DotProductFloat16AccFloat16VALVE: 6914:DotProductBFloat16AccVALVE: 6915:DotProductFloat8AccFloat32VALVE:
""",
    "RayQueryIntersection": """
0:RayQueryCandidateIntersectionKHR: 1:RayQueryCommittedIntersectionKHR:
""",
    "RayQueryCommittedIntersectionType": """
0:RayQueryCommittedIntersectionNoneKHR: 1:RayQueryCommittedIntersectionTriangleKHR:
2:RayQueryCommittedIntersectionGeneratedKHR:
""",
    "RayQueryCandidateIntersectionType": """
0:RayQueryCandidateIntersectionTriangleKHR: 1:RayQueryCandidateIntersectionAABBKHR:
""",
    "PackedVectorFormat": """
0:PackedVectorFormat4x8Bit:
""",
    "CooperativeMatrixOperands": """
0:NoneKHR: 1:MatrixASignedComponentsKHR: 2:MatrixBSignedComponentsKHR: 4:MatrixCSignedComponentsKHR:
8:MatrixResultSignedComponentsKHR: 16:SaturatingAccumulationKHR:
""",
    "CooperativeMatrixLayout": """
0:RowMajorKHR: 1:ColumnMajorKHR: 4202:RowBlockedInterleavedARM: 4203:ColumnBlockedInterleavedARM:
""",
    "CooperativeMatrixUse": """
0:MatrixAKHR: 1:MatrixBKHR: 2:MatrixAccumulatorKHR:
""",
    "CooperativeMatrixReduce": """
1:Row: 2:Column: 4:2x2:
""",
    "TensorClampMode": """
0:Undefined: 1:Constant: 2:ClampToEdge: 3:Repeat: 4:RepeatMirrored:
""",
    "TensorAddressingOperands": """
0:None: 1:TensorView:i 2:DecodeFunc:i 4:DecodeVectorFunc:i
""",
    "InitializationModeQualifier": """
0:InitOnDeviceReprogramALTERA: 1:InitOnDeviceResetALTERA:
""",
    "LoadCacheControl": """
0:UncachedINTEL: 1:CachedINTEL: 2:StreamingINTEL: 3:InvalidateAfterReadINTEL: 4:ConstCachedINTEL:
""",
    "StoreCacheControl": """
0:UncachedINTEL: 1:WriteThroughINTEL: 2:WriteBackINTEL: 3:StreamingINTEL:
""",
    "NamedMaximumNumberOfRegisters": """
0:AutoINTEL:
""",
    "MatrixMultiplyAccumulateOperands": """
0:None: 1:MatrixASignedComponentsINTEL: 2:MatrixBSignedComponentsINTEL: 4:MatrixCBFloat16INTEL:
8:MatrixResultBFloat16INTEL: 16:MatrixAPackedInt8INTEL: 32:MatrixBPackedInt8INTEL: 64:MatrixAPackedInt4INTEL:
128:MatrixBPackedInt4INTEL: 256:MatrixATF32INTEL: 512:MatrixBTF32INTEL: 1024:MatrixAPackedFloat16INTEL:
2048:MatrixBPackedFloat16INTEL: 4096:MatrixAPackedBFloat16INTEL: 8192:MatrixBPackedBFloat16INTEL:
""",
    "FPEncoding": """
0:BFloat16KHR: 4214:Float8E4M3EXT: 4215:Float8E5M2EXT:
""",
    "CooperativeVectorMatrixLayout": """
0:RowMajorNV: 1:ColumnMajorNV: 2:InferencingOptimalNV: 3:TrainingOptimalNV:
""",
    "ComponentType": """
0:Float16NV: 1:Float32NV: 2:Float64NV: 3:SignedInt8NV: 4:SignedInt16NV: 5:SignedInt32NV: 6:SignedInt64NV:
7:UnsignedInt8NV: 8:UnsignedInt16NV: 9:UnsignedInt32NV: 10:UnsignedInt64NV: 1000491000:SignedInt8PackedNV:
1000491001:UnsignedInt8PackedNV: 1000491002:FloatE4M3NV: 1000491003:FloatE5M2NV:
""",
    "TensorOperands": """
0:NoneARM: 1:NontemporalARM: 2:OutOfBoundsValueARM:i 4:MakeElementAvailableARM:i 8:MakeElementVisibleARM:i
16:NonPrivateElementARM:
""",
}
SETS = {
    "GLSL.std.450": """
1:Round:i 2:RoundEven:i 3:Trunc:i 4:FAbs:i 5:SAbs:i 6:FSign:i 7:SSign:i 8:Floor:i 9:Ceil:i 10:Fract:i 11:Radians:i
12:Degrees:i 13:Sin:i 14:Cos:i 15:Tan:i 16:Asin:i 17:Acos:i 18:Atan:i 19:Sinh:i 20:Cosh:i 21:Tanh:i 22:Asinh:i
23:Acosh:i 24:Atanh:i 25:Atan2:i,i 26:Pow:i,i 27:Exp:i 28:Log:i 29:Exp2:i 30:Log2:i 31:Sqrt:i 32:InverseSqrt:i
33:Determinant:i 34:MatrixInverse:i 35:Modf:i,i 36:ModfStruct:i 37:FMin:i,i 38:UMin:i,i 39:SMin:i,i 40:FMax:i,i
41:UMax:i,i 42:SMax:i,i 43:FClamp:i,i,i 44:UClamp:i,i,i 45:SClamp:i,i,i 46:FMix:i,i,i 47:IMix:i,i,i 48:Step:i,i
49:SmoothStep:i,i,i 50:Fma:i,i,i 51:Frexp:i,i 52:FrexpStruct:i 53:Ldexp:i,i 54:PackSnorm4x8:i 55:PackUnorm4x8:i
56:PackSnorm2x16:i 57:PackUnorm2x16:i 58:PackHalf2x16:i 59:PackDouble2x32:i 60:UnpackSnorm2x16:i 61:UnpackUnorm2x16:i
62:UnpackHalf2x16:i 63:UnpackSnorm4x8:i 64:UnpackUnorm4x8:i 65:UnpackDouble2x32:i 66:Length:i 67:Distance:i,i
68:Cross:i,i 69:Normalize:i 70:FaceForward:i,i,i 71:Reflect:i,i 72:Refract:i,i,i 73:FindILsb:i 74:FindSMsb:i
75:FindUMsb:i 76:InterpolateAtCentroid:i 77:InterpolateAtSample:i,i 78:InterpolateAtOffset:i,i 79:NMin:i,i 80:NMax:i,i
81:NClamp:i,i,i
""",
    "OpenCL.std": """
0:acos:i 1:acosh:i 2:acospi:i 3:asin:i 4:asinh:i 5:asinpi:i 6:atan:i 7:atan2:i,i 8:atanh:i 9:atanpi:i 10:atan2pi:i,i
11:cbrt:i 12:ceil:i 13:copysign:i,i 14:cos:i 15:cosh:i 16:cospi:i 17:erfc:i 18:erf:i 19:exp:i 20:exp2:i 21:exp10:i
22:expm1:i 23:fabs:i 24:fdim:i,i 25:floor:i 26:fma:i,i,i 27:fmax:i,i 28:fmin:i,i 29:fmod:i,i 30:fract:i,i 31:frexp:i,i
32:hypot:i,i 33:ilogb:i 34:ldexp:i,i 35:lgamma:i 36:lgamma_r:i,i 37:log:i 38:log2:i 39:log10:i 40:log1p:i 41:logb:i
42:mad:i,i,i 43:maxmag:i,i 44:minmag:i,i 45:modf:i,i 46:nan:i 47:nextafter:i,i 48:pow:i,i 49:pown:i,i 50:powr:i,i
51:remainder:i,i 52:remquo:i,i,i 53:rint:i 54:rootn:i,i 55:round:i 56:rsqrt:i 57:sin:i 58:sincos:i,i 59:sinh:i
60:sinpi:i 61:sqrt:i 62:tan:i 63:tanh:i 64:tanpi:i 65:tgamma:i 66:trunc:i 67:half_cos:i 68:half_divide:i,i 69:half_exp:i
70:half_exp2:i 71:half_exp10:i 72:half_log:i 73:half_log2:i 74:half_log10:i 75:half_powr:i,i 76:half_recip:i
77:half_rsqrt:i 78:half_sin:i 79:half_sqrt:i 80:half_tan:i 81:native_cos:i 82:native_divide:i,i 83:native_exp:i
84:native_exp2:i 85:native_exp10:i 86:native_log:i 87:native_log2:i 88:native_log10:i 89:native_powr:i,i
90:native_recip:i 91:native_rsqrt:i 92:native_sin:i 93:native_sqrt:i 94:native_tan:i 95:fclamp:i,i,i 96:degrees:i
97:fmax_common:i,i 98:fmin_common:i,i 99:mix:i,i,i 100:radians:i 101:step:i,i 102:smoothstep:i,i,i 103:sign:i
104:cross:i,i 105:distance:i,i 106:length:i 107:normalize:i 108:fast_distance:i,i 109:fast_length:i 110:fast_normalize:i
141:s_abs:i 142:s_abs_diff:i,i 143:s_add_sat:i,i 144:u_add_sat:i,i 145:s_hadd:i,i 146:u_hadd:i,i 147:s_rhadd:i,i
148:u_rhadd:i,i 149:s_clamp:i,i,i 150:u_clamp:i,i,i 151:clz:i 152:ctz:i 153:s_mad_hi:i,i,i 154:u_mad_sat:i,i,i
155:s_mad_sat:i,i,i 156:s_max:i,i 157:u_max:i,i 158:s_min:i,i 159:u_min:i,i 160:s_mul_hi:i,i 161:rotate:i,i
162:s_sub_sat:i,i 163:u_sub_sat:i,i 164:u_upsample:i,i 165:s_upsample:i,i 166:popcount:i 167:s_mad24:i,i,i
168:u_mad24:i,i,i 169:s_mul24:i,i 170:u_mul24:i,i 171:vloadn:i,i,l 172:vstoren:i,i,i 173:vload_half:i,i
174:vload_halfn:i,i,l 175:vstore_half:i,i,i 176:vstore_half_r:i,i,i,FPRoundingMode 177:vstore_halfn:i,i,i
178:vstore_halfn_r:i,i,i,FPRoundingMode 179:vloada_halfn:i,i,l 180:vstorea_halfn:i,i,i
181:vstorea_halfn_r:i,i,i,FPRoundingMode 182:shuffle:i,i 183:shuffle2:i,i,i 184:printf:i,i* 185:prefetch:i,i
186:bitselect:i,i,i 187:select:i,i,i 201:u_abs:i 202:u_abs_diff:i,i 203:u_mul_hi:i,i 204:u_mad_hi:i,i,i
""",
    "NonSemantic.Shader.DebugInfo.100": """
0:DebugInfoNone: 1:DebugCompilationUnit:i,i,i,i 2:DebugTypeBasic:i,i,i,i 3:DebugTypePointer:i,i,i
4:DebugTypeQualifier:i,i 5:DebugTypeArray:i,i* 6:DebugTypeVector:i,i 7:DebugTypedef:i,i,i,i,i,i
8:DebugTypeFunction:i,i,i* 9:DebugTypeEnum:i,i,i,i,i,i,i,i,i+i* 10:DebugTypeComposite:i,i,i,i,i,i,i,i,i,i*
11:DebugTypeMember:i,i,i,i,i,i,i,i,i? 12:DebugTypeInheritance:i,i,i,i 13:DebugTypePtrToMember:i,i
14:DebugTypeTemplate:i,i* 15:DebugTypeTemplateParameter:i,i,i,i,i,i 16:DebugTypeTemplateTemplateParameter:i,i,i,i,i
17:DebugTypeTemplateParameterPack:i,i,i,i,i* 18:DebugGlobalVariable:i,i,i,i,i,i,i,i,i,i?
19:DebugFunctionDeclaration:i,i,i,i,i,i,i,i 20:DebugFunction:i,i,i,i,i,i,i,i,i,i? 21:DebugLexicalBlock:i,i,i,i,i?
22:DebugLexicalBlockDiscriminator:i,i,i 23:DebugScope:i,i? 24:DebugNoScope: 25:DebugInlinedAt:i,i,i?
26:DebugLocalVariable:i,i,i,i,i,i,i,i? 27:DebugInlinedVariable:i,i 28:DebugDeclare:i,i,i,i* 29:DebugValue:i,i,i,i*
30:DebugOperation:i,i* 31:DebugExpression:i* 32:DebugMacroDef:i,i,i,i? 33:DebugMacroUndef:i,i,i
34:DebugImportedEntity:i,i,i,i,i,i,i 35:DebugSource:i,i? 101:DebugFunctionDefinition:i,i 102:DebugSourceContinued:i
103:DebugLine:i,i,i,i,i 104:DebugNoLine: 105:DebugBuildIdentifier:i,i 106:DebugStoragePath:i 107:DebugEntryPoint:i,i,i,i
108:DebugTypeMatrix:i,i,i
""",
    "NonSemantic.DebugPrintf": """
1:DebugPrintf:i,i*
""",
    "OpenCL.DebugInfo.100": """
0:DebugInfoNone: 1:DebugCompilationUnit:l,l,i,SourceLanguage 2:DebugTypeBasic:i,i,w 3:DebugTypePointer:i,StorageClass,w
4:DebugTypeQualifier:i,w 5:DebugTypeArray:i,i* 6:DebugTypeVector:i,l 7:DebugTypedef:i,i,i,l,l,i
8:DebugTypeFunction:w,i,i* 9:DebugTypeEnum:i,i,i,l,l,i,i,w,i+i* 10:DebugTypeComposite:i,w,i,l,l,i,i,i,w,i*
11:DebugTypeMember:i,i,i,l,l,i,i,i,w,i? 12:DebugTypeInheritance:i,i,i,i,w 13:DebugTypePtrToMember:i,i
14:DebugTypeTemplate:i,i* 15:DebugTypeTemplateParameter:i,i,i,i,l,l 16:DebugTypeTemplateTemplateParameter:i,i,i,l,l
17:DebugTypeTemplateParameterPack:i,i,l,l,i* 18:DebugGlobalVariable:i,i,i,l,l,i,i,i,w,i?
19:DebugFunctionDeclaration:i,i,i,l,l,i,i,w 20:DebugFunction:i,i,i,l,l,i,i,w,l,i,i? 21:DebugLexicalBlock:i,l,l,i,i?
22:DebugLexicalBlockDiscriminator:i,l,i 23:DebugScope:i,i? 24:DebugNoScope: 25:DebugInlinedAt:l,i,i?
26:DebugLocalVariable:i,i,i,l,l,i,w,l? 27:DebugInlinedVariable:i,i 28:DebugDeclare:i,i,i 29:DebugValue:i,i,i,i*
30:DebugOperation:w,l* 31:DebugExpression:i* 32:DebugMacroDef:i,l,i,i? 33:DebugMacroUndef:i,l,i
34:DebugImportedEntity:i,w,i,i,l,l,i 35:DebugSource:i,i? 36:DebugModuleINTEL:i,i,i,l,i,i,i,l
""",
    "DebugInfo": """
0:DebugInfoNone: 1:DebugCompilationUnit:i,l,l 2:DebugTypeBasic:i,i,w 3:DebugTypePointer:i,StorageClass,w
4:DebugTypeQualifier:i,w 5:DebugTypeArray:i,i* 6:DebugTypeVector:i,l 7:DebugTypedef:i,i,i,l,l,i 8:DebugTypeFunction:i,i*
9:DebugTypeEnum:i,i,i,l,l,i,i,w,i+i* 10:DebugTypeComposite:i,w,i,l,l,i,i,w,i* 11:DebugTypeMember:i,i,i,l,l,i,i,i,w,i?
12:DebugTypeInheritance:i,i,i,i,w 13:DebugTypePtrToMember:i,i 14:DebugTypeTemplate:i,i*
15:DebugTypeTemplateParameter:i,i,i,i,l,l 16:DebugTypeTemplateTemplateParameter:i,i,i,l,l
17:DebugTypeTemplateParameterPack:i,i,l,l,i* 18:DebugGlobalVariable:i,i,i,l,l,i,i,i,w,i?
19:DebugFunctionDeclaration:i,i,i,l,l,i,i,w 20:DebugFunction:i,i,i,l,l,i,i,w,l,i,i? 21:DebugLexicalBlock:i,l,l,i,i?
22:DebugLexicalBlockDiscriminator:i,l,i 23:DebugScope:i,i? 24:DebugNoScope: 25:DebugInlinedAt:l,i,i?
26:DebugLocalVariable:i,i,i,l,l,i,l? 27:DebugInlinedVariable:i,i 28:DebugDeclare:i,i,i 29:DebugValue:i,i,i*
30:DebugOperation:w,l* 31:DebugExpression:i* 32:DebugMacroDef:i,l,i,i? 33:DebugMacroUndef:i,l,i
""",
    "SPV_AMD_gcn_shader": """
1:CubeFaceIndexAMD:i 2:CubeFaceCoordAMD:i 3:TimeAMD:
""",
    "SPV_AMD_shader_ballot": """
1:SwizzleInvocationsAMD:i,i 2:SwizzleInvocationsMaskedAMD:i,i 3:WriteInvocationAMD:i,i,i 4:MbcntAMD:i
""",
    "SPV_AMD_shader_explicit_vertex_parameter": """
1:InterpolateAtVertexAMD:i,i
""",
    "SPV_AMD_shader_trinary_minmax": """
1:FMin3AMD:i,i,i 2:UMin3AMD:i,i,i 3:SMin3AMD:i,i,i 4:FMax3AMD:i,i,i 5:UMax3AMD:i,i,i 6:SMax3AMD:i,i,i 7:FMid3AMD:i,i,i
8:UMid3AMD:i,i,i 9:SMid3AMD:i,i,i
""",
}
